import time
from statistics import fmean
from typing import cast

from annotation.documents.corpus.models import Split
from annotation.pico.review.highlighting import live_versions, store_readings
from annotation.pico.training import archives
from annotation.pico.training.examples import examples_of
from annotation.pico.training.models import ModelVersion
from annotation.pico.training.promotion import verdict
from annotation.pico.training.services import TRAINING, card_of, choose_elements, set_live
from annotation.pico.training.tasks.checkpoints import StoredCheckpoint
from annotation.pico.training.trial import try_out
from inference.errors import ModelError
from inference.progress import Progress
from inference.spans.settings import TrainingSettings
from inference.spans.tagger import Tagger
from inference.spans.training import Parent, train
from reviewapp.errors import Refusal
from reviewapp.jobs.running import Run, job_task

CURVE_POINTS = 100
SECONDS_BETWEEN_LOOKS = 0.5


@job_task(TRAINING)
def retrain(run: Run) -> None:
    version = ModelVersion.objects.get(job_id=run.job_id)
    if not _await_snapshot(run, version):
        run.step_aside()
        return
    if not version.elements.exists():
        with run.writing():
            version.project.lock()
            choose_elements(version)
    checkpoint = StoredCheckpoint(run, version)
    progress = JobProgress(
        run, [(step, loss) for step, loss in version.job.curve if step <= checkpoint.resumed_at]
    )
    elements = list(version.elements.all())
    settings = TrainingSettings(version.backbone, version.epochs, version.seed, version.method)
    examples, dev_examples = checkpoint.examples(), examples_of(version, Split.DEV)
    try:
        keys = [element.key for element in elements]
        trained = train(examples, dev_examples, keys, settings, progress, _parent(version), checkpoint)
        version.facts = trained.facts
        version.facts["target"] = version.scheme
        version.facts["span_limits"] = {
            one.key: {"max_words": one.max_words, "max_spans": one.max_spans} for one in elements
        }
        trial = try_out(run, version, trained.model, dev_examples)
    except ModelError as error:
        raise Refusal(str(error)) from error
    version.facts["abstracts_per_second"] = round(trial.abstracts_per_second, 2)
    version.archive.name, version.sha256 = archives.store(trained)
    with run.writing():
        version.project.lock()
        live, promoted = live_versions(version.project), []
        for element in elements:
            held_out = version.held_out[element.key] = trial.held_out[element.key]
            goes_live, held_out["verdict"] = verdict(held_out, live.get(element))
            promoted += [element] * goes_live
        version.save()
        store_readings(trial.findings)
        run.finish(f"Model {version.number} is ready")
        set_live(version.project, version.number, promoted)
    checkpoint.discard()


def _await_snapshot(run: Run, version: ModelVersion) -> bool:
    """False if another job needs this worker meanwhile, since that may be the very one that it waits for."""
    if version.snapshot and (job := version.snapshot.job).is_active:
        run.say("Waiting for the votes to be aggregated")
        while job.is_active:
            time.sleep(SECONDS_BETWEEN_LOOKS)
            run.check()
            job.refresh_from_db()
            if job.is_active and run.holds_up_others():
                return False
    return True


def _parent(version: ModelVersion) -> Parent | None:
    if version.parent is None:
        return None
    try:
        tagger = cast(Tagger, archives.load_version(version.project, version.parent))
    except Refusal as refusal:
        raise Refusal(f"{refusal} “Start from” can train without it.") from refusal
    card = card_of(version.project, version.parent)
    return Parent(tagger, card["knows_spans"], card["saw_span_labels"])


class JobProgress(Progress):
    """Passes training's reports to its job, with the loss averaged into a curve."""

    def __init__(self, run: Run, curve: list[tuple[int, float]]) -> None:
        self.run, self.curve = run, curve
        self.losses: list[float] = []
        run.advance(0, 0, curve=curve)

    def check(self) -> None:
        self.run.check()

    def say(self, message: str) -> None:
        self.run.say(message)

    def step(self, done: int, total: int, loss: float) -> None:
        self.losses.append(loss)
        if len(self.losses) >= total / CURVE_POINTS or done == total:
            self.curve = [*self.curve, (done, round(fmean(self.losses), 4))]
            self.losses = []
        self.run.advance(done, total, curve=self.curve)

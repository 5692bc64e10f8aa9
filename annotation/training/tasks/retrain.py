from statistics import fmean
from typing import cast

from annotation.corpus.models import Split
from annotation.review.highlighting import live_versions, store_readings
from annotation.training import archives
from annotation.training.examples import examples_of
from annotation.training.models import ModelVersion
from annotation.training.promotion import verdict
from annotation.training.services import TRAINING, card_of, make_live
from annotation.training.tasks.checkpoints import StoredCheckpoint
from annotation.training.trial import try_out
from inference.errors import ModelError
from inference.progress import Progress
from inference.settings import TrainingSettings
from inference.tagger import Tagger
from inference.training import Parent, train
from reviewapp.errors import Refusal
from reviewapp.jobs.running import Run, job_task

CURVE_POINTS = 100


@job_task(TRAINING)
def retrain(run: Run) -> None:
    version = ModelVersion.objects.get(job_id=run.job_id)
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
        version.job.refresh_from_db()
        make_live(version, promoted)
    checkpoint.discard()


def _parent(version: ModelVersion) -> Parent | None:
    if version.parent is None:
        return None
    tagger = cast(Tagger, archives.load_version(version.project, version.parent))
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

import time
from collections.abc import Sequence

from annotation.documents.corpus.models import Document, count_listed
from annotation.pico.campaigns.assessment import mark_stale
from annotation.pico.review import highlighting
from annotation.pico.review.highlighting import HIGHLIGHTING
from annotation.pico.review.models import STARTER, Outline
from annotation.pico.training import archives, chunks
from annotation.pico.training.models import Chunk, Method
from annotation.pico.training.reading import read
from annotation.projects.models import Project
from annotation.projects.services import active_job
from inference.encoders.device import best_device
from inference.errors import ModelError
from inference.spans.extraction import TEXTS_AT_ONCE
from inference.spans.starter import starter_card
from reviewapp.errors import Refusal
from reviewapp.jobs.running import Run, job_task

# Highlighting a large project can take hours, so this often it lets other work have the worker.
TURN_SECONDS = 15
SECONDS_BETWEEN_LOOKS = 0.1
WORK_PER_COUNT = 50


@job_task(HIGHLIGHTING)
def highlight(run: Run) -> None:
    leader = Leader(run, Project.objects.get(jobs=run.job_id))
    run.say("Finding spans. An abstract that someone opens goes first")
    while leader.take_a_turn():
        if run.holds_up_others(but_for=chunks.HELPING.task):
            return run.step_aside()
    return None


@job_task(chunks.HELPING)
def help_to_highlight(run: Run) -> None:
    """Ends early where other work waits. Another helper is then recruited, at the back of the queue."""
    project = Chunk.objects.get(job=run.job_id).project
    helper, deadline = Highlighter(run, project), time.monotonic() + TURN_SECONDS
    while (leader := active_job(project, HIGHLIGHTING)) and not leader.cancel_requested:
        if time.monotonic() > deadline and run.holds_up_others():
            break
        if not (documents := helper.next_chunk()):
            break
        helper.read(documents)
        # Only now, or a host that cannot load the model would recruit itself without end.
        chunks.recruit(project)
    with run.writing():
        run.finish("Helped")


class Highlighter:
    def __init__(self, run: Run, project: Project) -> None:
        self.run, self.project = run, project
        self.can_outline = bool(starter_card().get("piboso_sentences"))
        self.last_id = 0

    def next_chunk(self) -> list[Document]:
        if documents := chunks.take(self.project, self.run.job_id, self.last_id, self._at_once()):
            self.last_id = documents[-1].id
        return documents

    def read(self, documents: Sequence[Document]) -> None:
        try:
            self._highlight(documents)
            self._outline(documents)
        except ModelError as error:
            raise Refusal(str(error)) from error

    def _at_once(self) -> int:
        live = self.project.model_versions.filter(
            number__in=highlighting.live_versions(self.project).values()
        )
        return 1 if live.filter(method=Method.MASKED).exists() else TEXTS_AT_ONCE[best_device().type]

    def _highlight(self, documents: Sequence[Document]) -> None:
        """Runs each live model once, over the documents that it has not read before."""
        wanted = highlighting.wanted_readings(self.project)
        results = []
        for version in {one.version for one in wanted}:
            its_own = [one for one in wanted if one.version == version]
            unread = dict.fromkeys(
                document for one in its_own for document in highlighting.unread(documents, one)
            )
            if unread:
                model = archives.load_version(self.project, version)
                results.append(read(model, list(unread), its_own, self.run.check))
        with self.run.writing():
            self.project.lock()
            for findings, outlines in results:
                highlighting.store_readings(findings)
                _store_outlines(outlines)
            # An admin may have taken a model away while it read.
            still_wanted = highlighting.wanted_readings(self.project)
            highlighting.show_readings(documents, [one for one in wanted if one in still_wanted])
        mark_stale(self.project)  # Campaigns ask first about what the live models doubt most.

    def _outline(self, documents: Sequence[Document]) -> None:
        """For those that only the project's own models have read. Spans never depend on it."""
        outlined = set(Outline.objects.filter(document__in=documents).values_list("document_id", flat=True))
        lacking = [document for document in documents if document.id not in outlined]
        if not (lacking and self.can_outline):
            return
        try:
            starter = archives.load_version(self.project, STARTER)
        except Refusal as refusal:
            self.can_outline = False
            self.run.say(f"Going on without sentence labels. {refusal}")
            return
        _, outlines = read(starter, lacking, [], self.run.check)
        with self.run.writing():
            self.project.lock()
            _store_outlines(outlines)


class Leader(Highlighter):
    """The job that people see. It also serves those who have opened an abstract, and ends the work."""

    def __init__(self, run: Run, project: Project) -> None:
        super().__init__(run, project)
        self.done = self.total = 0
        self.count_at = 0.0
        self.failures: set[str] = set()
        chunks.lead(project, run.job_id)

    def take_a_turn(self) -> bool:
        """Whether there is more to do."""
        deadline = time.monotonic() + TURN_SECONDS
        while True:
            self._report()
            if documents := highlighting.requested_documents(self.project, self._at_once()) or self._share():
                self.read(documents)
                self.done += len(documents)
            elif chunks.are_held(self.project):
                time.sleep(SECONDS_BETWEEN_LOOKS)
            else:
                return not self._finish()
            if time.monotonic() > deadline:
                return True

    def _share(self) -> list[Document]:
        documents = self.next_chunk()
        if len(documents) == self._at_once():
            chunks.recruit(self.project)
        return documents

    def _report(self) -> None:
        """Counting finds what helpers have done, but scans the project, so a large one is counted seldom."""
        if (started := time.monotonic()) >= self.count_at:
            self.total = count_listed(self.project)
            self.done = self.total - highlighting.waiting_documents(self.project).count()
            self.count_at = time.monotonic() + max(1, WORK_PER_COUNT * (time.monotonic() - started))
            for failure in set(chunks.dismiss_ended(self.project)) - self.failures:
                self.failures.add(failure)
                self.run.say(f"Going on without a worker on {failure}")
        self.run.advance(max(0, min(self.done, self.total)), self.total)

    def _finish(self) -> bool:
        with self.run.writing():
            # Whoever adds work does so under this lock, and starts a new job only if this one has ended.
            self.project.lock()
            if highlighting.waiting_documents(self.project).exists():
                return False
            total = count_listed(self.project)
            self.run.advance(total, total)
            has_model = highlighting.live_versions(self.project)
            self.run.finish(f"All {total:,} abstracts are highlighted" if has_model else "No model is live")
        return True


def _store_outlines(outlines: Sequence[Outline]) -> None:
    """Their import may have been undone while the model read them."""
    left = Document.objects.only("id").in_bulk([outline.document_id for outline in outlines])
    Outline.objects.bulk_create((one for one in outlines if one.document_id in left), ignore_conflicts=True)

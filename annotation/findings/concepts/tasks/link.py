import time

from django.db.models import QuerySet

from annotation.findings.concepts.mentions import find_links, store_mentions
from annotation.findings.concepts.models import Linking
from annotation.findings.concepts.scheduling import LINKING
from annotation.pico.review.models import SpanChange
from reviewapp.jobs.running import Run, job_task

DOCUMENTS_PER_WRITE = 100
# A pass over a large project takes minutes, so this often it lets other work have the worker.
TURN_SECONDS = 5


@job_task(LINKING)
def link_concepts(run: Run) -> None:
    run.say("Going through the abstracts")
    done = 0
    while True:
        linking = Linking.objects.select_related("project").get(job_id=run.job_id)
        total, deadline = done + _left(linking), time.monotonic() + TURN_SECONDS
        while time.monotonic() < deadline:
            run.advance(min(done, total), total)
            linking.refresh_from_db(fields=["after", "edition"])
            if linking.after is None and not _changes(linking).exists():
                with run.writing():
                    return run.finish("Every span is linked")
            done += _link_a_batch(run, linking)
        if run.holds_up_others():
            return run.step_aside()


def _changes(linking: Linking) -> QuerySet[SpanChange]:
    return SpanChange.objects.filter(project=linking.project_id)


def _left(linking: Linking) -> int:
    in_pass = 0 if linking.after is None else linking.project.documents.filter(id__gt=linking.after).count()
    return max(in_pass, _changes(linking).count())


def _link_a_batch(run: Run, linking: Linking) -> int:
    """The documents that changed last, and the next of any pass over them all."""
    project = linking.project
    changes = dict(_changes(linking).order_by("-id").values_list("id", "document")[:DOCUMENTS_PER_WRITE])
    ahead = []
    if linking.after is not None:
        ahead = list(
            project.documents.filter(id__gt=linking.after).values_list("id", flat=True)[:DOCUMENTS_PER_WRITE]
        )
    documents = {*changes.values(), *ahead}
    links, index = find_links(project, documents)
    with run.writing():
        project.lock()
        unchanged = Linking.objects.filter(id=linking.id, edition=linking.edition)
        if not unchanged.update(after=ahead[-1] if ahead else None):
            return 0
        store_mentions(project, documents, links, index)
        SpanChange.objects.filter(id__in=changes).delete()
    return len(documents)

from collections.abc import Iterator

from django.http import StreamingHttpResponse

from annotation.documents.corpus.models import sentence_text
from annotation.formats.writers.lines import csv_file
from annotation.pico.crowd.models import Snapshot
from annotation.pico.crowd.snapshots import targets_of
from inference.aggregation.targets import SCHEMES
from reviewapp.errors import Refusal
from reviewapp.jobs.models import Status
from reviewapp.pages import download

COLUMNS = ("sentence", "element", *SCHEMES, "yes", "no", "probability", "ruled", "document", "text")


def export_targets(snapshot: Snapshot) -> StreamingHttpResponse:
    if snapshot.job.status != Status.DONE:
        raise Refusal(f"Snapshot {snapshot.number} is not finished.")
    name = f"{snapshot.project.name} targets {snapshot.number}"
    return download(name, "csv", csv_file(COLUMNS, _rows(snapshot)))


def _rows(snapshot: Snapshot) -> Iterator[list[object]]:
    """As plain values, or each row would bring its whole abstract."""
    rows = targets_of(snapshot).values_list(
        *("question__sentence", "question__element__key", *SCHEMES, "yes", "no", "probability", "ruled"),
        *("question__sentence__document__external_id", sentence_text("question__sentence__")),
    )
    for sentence, element, *targets, yes, no, probability, ruled, document, text in rows.iterator():
        yield [
            sentence,
            element,
            *map(int, targets),
            yes,
            no,
            round(probability, 4),
            int(ruled),
            document,
            text,
        ]

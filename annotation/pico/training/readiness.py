"""Which elements have enough votes or corrections to learn from, and what the others lack."""

from collections import Counter, defaultdict
from collections.abc import Collection

from django.db.models import Count

from annotation.documents.corpus.models import Split, is_listed, primary_of
from annotation.pico.crowd.counting import count_votes, counted_votes
from annotation.pico.crowd.models import Snapshot
from annotation.pico.review.spans import current_decisions
from annotation.pico.training.models import Scheme
from annotation.projects.models import Element, Project
from inference.spans.examples import what_is_missing

MIN_DECISIONS = 10


def is_up_to_date(snapshot: Snapshot) -> bool:
    """The count alone would miss a vote that was taken back and given again."""
    project = snapshot.project
    if snapshot.outdated or count_votes(project) != snapshot.votes:
        return False
    newest = counted_votes(project).order_by("-id").values_list("created_at", flat=True).first()
    return newest is None or newest <= snapshot.job.created_at


def missing_labels(
    project: Project, snapshot: Snapshot | None, scheme: str, known: Collection[str] = ()
) -> dict[Element, str]:
    """Empty for an element that is ready. Corrections alone will do for one that the parent model knows."""
    counts: dict[tuple[int, str], Counter[bool]] = defaultdict(Counter)
    if snapshot:
        groups = snapshot.targets.filter(is_listed("question__sentence__document")).values_list(
            "question__element_id", "question__sentence__document__split", scheme
        )
        for element_id, split, label, count in groups.annotate(count=Count("id")):
            counts[element_id, split][label] = count
    return {
        element: ""
        if element.key in known and _decided_spans(element) >= MIN_DECISIONS
        else what_is_missing(counts[element.id, Split.TRAIN], counts[element.id, Split.DEV])
        for element in project.elements.all()
    }


def _decided_spans(element: Element) -> int:
    decisions = current_decisions().alias(split=primary_of("document", "split"))
    return decisions.filter(element=element, assignment=None, split=Split.TRAIN).count()


def can_train_on(snapshot: Snapshot) -> bool:
    return any("" in missing_labels(snapshot.project, snapshot, scheme).values() for scheme in Scheme.values)


def how_to_get_labels(project: Project) -> str:
    for split, purpose in ((Split.TRAIN, "training"), (Split.DEV, "development")):
        if not project.documents.listed().filter(split=split).exists():
            return f"No abstract is set aside for {purpose}. Import some for that and collect their votes"
    return "Collect votes on more abstracts"

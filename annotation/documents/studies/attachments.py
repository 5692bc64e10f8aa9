"""A record is in a study if any of its documents is, for as long as they are merged."""

from collections.abc import Collection

from annotation.documents.corpus.attachments import Attachments, Regrouping, Work
from annotation.documents.corpus.models import Document
from annotation.documents.studies.models import InheritedLink, Registration

LINKED = Document.objects.filter(study__isnull=False, inherited_link=None)


def _objection(one: Collection[int], other: Collection[int]) -> str:
    own, theirs = (set(LINKED.filter(id__in=side).values_list("study", flat=True)) for side in (one, other))
    if own and theirs and own != theirs:
        return "These two are in different studies. Link the studies, or take one record out of its study."
    return ""


def _regroup(change: Regrouping) -> None:
    inherited = InheritedLink.objects.filter(document__in=change.documents)
    Document.objects.filter(id__in=inherited.values("document")).update(study=None)
    inherited.delete()
    studies = dict(LINKED.filter(id__in=change.documents).values_list("id", "study"))
    for primary, group in change.groups.items():
        if primary not in studies and (linked := studies.keys() & group):
            Document.objects.filter(id=primary).update(study=studies[min(linked)])
            InheritedLink.objects.create(document_id=primary)


ATTACHMENTS = Attachments(
    work=[Work(LINKED, "someone has linked its records to a study", "id", needs_a_person=True)],
    derived=[InheritedLink, Registration],
    objection=_objection,
    regroup=_regroup,
)

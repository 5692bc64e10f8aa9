"""How many records each import identified, for PRISMA. Only searches count, and each of them once."""

from collections import Counter
from functools import cache

from django.db.models import Count, OuterRef, Subquery

from annotation.documents.corpus.models import Document, Import, in_record
from annotation.projects.models import Project
from reviewapp.jobs.models import Status


def identified_by(project: Project) -> tuple[dict[Import, int], dict[Import, int]]:
    """The searches with all of their entries, and the other imports with the records that no search found.

    Those are screened like any other, so the diagram has to account for them.
    """
    imports = [one for one in project.imports.select_related("job").order_by("id") if one.read]
    counted = _without_repeats(project, [one for one in imports if one.is_search])
    searches = {one: one.read for one in imports if one in counted}
    others = [one for one in imports if one not in counted]
    unfound = Document.objects.listed().filter(source__in=others)
    unfound = unfound.exclude(in_record(Document.objects.exclude(source__in=others), ""))
    found = dict(unfound.order_by().values_list("source").annotate(Count("id")))
    return searches, {one: found.get(one.id, 0) for one in others}


def _without_repeats(project: Project, searches: list[Import]) -> set[Import]:
    """A repeat has the very entries of another import, or some of them if it stopped part way."""
    # One entry of each shows which imports it might repeat, so few are ever read whole.
    own = Document.objects.filter(source=OuterRef("id")).values("fingerprint")
    samples = dict(project.imports.values_list("id", Subquery(own[:1])))
    same = project.documents.filter(fingerprint__in=samples.values()).order_by()
    held = set(same.values_list("source", "fingerprint"))

    @cache
    def entries(source: Import) -> Counter[str]:
        # The first release kept only a note of an exact copy.
        noted = source.notes.filter(copy=None, original__isnull=False)
        stored = source.documents.order_by().values_list("fingerprint", flat=True)
        return Counter(stored) + Counter(noted.values_list("original__fingerprint", flat=True))

    def repeats(one: Import, other: Import) -> bool:
        return (
            ((other.id, samples[one.id]) in held or None in (samples[one.id], samples[other.id]))
            and (one.read == other.read or one.job.status != Status.DONE)
            and one.database.casefold() in ("", other.database.casefold())
            and entries(one) <= entries(other)
        )

    kept: set[Import] = set()
    for source in sorted(searches, key=lambda one: (-one.read, not one.database)):
        if not any(repeats(source, other) for other in kept):
            kept.add(source)
    return kept

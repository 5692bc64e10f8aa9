"""From typed words to concepts, quickly enough for a web request."""

from collections.abc import Iterable

from django.db import connection
from django.db.models import Case, Exists, OuterRef, Q, QuerySet, When
from django.db.models.functions import Length

from annotation.concepts.index import Index
from annotation.concepts.models import Branch, Concept, Correction, Mention, Name
from annotation.projects.models import Element, Project
from inference.concepts.abbreviations import USUAL
from inference.concepts.branches import suits
from inference.concepts.linking import Phrase
from inference.concepts.mesh_usage import VAGUE
from inference.concepts.names import key_of, spelling_of
from inference.concepts.wording import wording_of

LONGEST_PHRASE = 500
CANDIDATES = 200
# People type abbreviations in any case.
AS_PRINTED = {short.lower(): short for short in USUAL}


def concepts_in(project: Project, element: Element | None, text: str) -> list[Concept]:
    """What a short phrase names: the vocabulary's concepts, or else the groups of spans with its words."""
    text = text[:LONGEST_PHRASE]
    phrase = Phrase(" ".join(AS_PRINTED.get(word, word) for word in text.split()))
    own_key, kind = key_of(wording_of(text)), element.key if element else ""
    correction = Correction.objects.filter(element=element, document=None, key=own_key).first()
    chosen = (
        [(key_of(one["term"]), one["id"], one["term"]) for one in correction.concepts] if correction else []
    )
    index = Index(project, {own_key, *phrase.keys, *(key for key, _, _ in chosen)})
    senses = [index.as_today(*one) for one in chosen] if correction else phrase.link(kind, index.lexicon)
    senses = senses or index.groups.get(own_key) or phrase.link(kind, index.groups)
    ids = [index.ids[sense] for sense in dict.fromkeys(senses) if sense in index.ids]
    concepts = Concept.objects.in_bulk(ids)
    return [concepts[one] for one in ids if one in concepts]


def with_narrower(concepts: Iterable[Concept]) -> QuerySet[Concept]:
    """These, and all below them in the tree."""
    ids = [concept.id for concept in concepts]
    places = Branch.objects.filter(concept__in=ids).values_list("concept__project_id", "number")
    below = Q(pk__in=[])
    for project_id, number in places:
        # Not a join, which SQLite would start from all of the project's concepts.
        below |= Q(_below(number), Exists(Concept.objects.filter(id=OuterRef("concept"), project=project_id)))
    return Concept.objects.filter(Q(id__in=ids) | Q(id__in=Branch.objects.filter(below).values("concept_id")))


def _below(number: str) -> Q:
    """SQLite's LIKE uses no index, and PostgreSQL's ranges follow the locale. "/" comes next after "."."""
    if connection.vendor == "sqlite":
        return Q(number__gt=f"{number}.", number__lt=f"{number}/")
    return Q(number__startswith=f"{number}.")


def suggestions(
    project: Project, typed: str, element: Element | None = None, limit: int = 10
) -> list[Concept]:
    """Concepts with a term or synonym in which a word starts as typed. Those that spans name come early."""
    if not (spelling := spelling_of(typed[:LONGEST_PHRASE])):
        return []
    meanings = USUAL.get(AS_PRINTED.get(typed.strip().lower(), ""), [])
    same = Q(key__in=[key_of(words) for words in (spelling, *meanings)])
    starts = Q(spelling__startswith=spelling)
    mentions = Mention.objects.filter(concept=OuterRef("concept"), **{"element": element} if element else {})
    names = Name.objects.filter(project=project).annotate(
        inexact=Case(When(same, then=0), default=1),
        unmentioned=~Exists(mentions),
        late=Case(When(starts, then=0), default=1),
        length=Length("spelling"),
    )
    rank = ("inexact", "unmentioned", "late", "length", "concept")
    begun = names.filter(starts | Q(spelling__contains=f" {spelling}"))
    rows = [
        *names.filter(same).values_list(*rank)[:CANDIDATES],
        *begun.filter(concept__code__gt="").order_by(*rank).values_list(*rank)[:CANDIDATES],
        # There can be a million groups. Unsorted, the oldest come first, and they tend to be the commonest.
        *begun.filter(concept__code="").values_list(*rank)[:CANDIDATES],
    ]
    unmentioned = {row[-1]: row[1] for row in sorted(rows)}
    concepts = Concept.objects.prefetch_related("branches").in_bulk(unmentioned)

    def could_be_linked(concept: Concept) -> bool:
        numbers = [branch.number for branch in concept.branches.all()]
        return bool(concept.code) and (
            not element or (concept.code not in VAGUE and suits(element.key, numbers))
        )

    found = (concepts[one] for one in unmentioned if one in concepts)
    return [one for one in found if not unmentioned[one.id] or could_be_linked(one)][:limit]

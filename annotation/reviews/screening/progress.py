"""How far a review is, who has what left, and how well its screeners agree."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from django.db.models import Count, Q
from django.db.models.functions import Coalesce

from annotation.documents.corpus.models import primary_of
from annotation.pico.review.assignments import reviewers_of
from annotation.reviews.screening.models import Opinion, Review, Stage, Standing, Verdict
from annotation.reviews.screening.queue import candidates_of, unscreened, verdicts_in
from inference.aggregation.agreement import kappa


@dataclass(frozen=True)
class Share:
    username: str
    screened: int
    left: int


@dataclass(frozen=True)
class PairAgreement:
    screeners: tuple[str, str]
    records: int
    agreed: int
    kappa: float | None


class Given(NamedTuple):
    name: str
    verdict: str
    was_blind: bool
    given_at: datetime
    withdrawn_at: datetime | None
    id: int
    document: int


@dataclass(frozen=True)
class Course:
    """The screening so far, as the stopping test needs it."""

    relevant: list[bool]
    unscreened: int
    found_before: int


def counts_of(review: Review) -> dict[str, int]:
    """By standing. They add up to the project's listed documents."""
    counted = dict(candidates_of(review).order_by().values_list("standing").annotate(Count("id")))
    counts = {standing: counted.get(standing, 0) for standing in Standing.values} | {Standing.OPEN.value: 0}
    return counts | {Standing.OPEN.value: review.project.documents.listed().count() - sum(counts.values())}


def shares_of(review: Review, counts: dict[str, int]) -> list[Share]:
    """Records are not assigned, so what a person has left is all that they could still screen."""
    verdicts = verdicts_in(review).alias(record=primary_of("candidate__document"))
    is_half = Q(record__in=candidates_of(review).filter(standing=Standing.HALF).values("document"))
    rows = verdicts.order_by().values_list("screener__username")
    tallies = rows.annotate(
        all=Count("record", distinct=True), halves=Count("record", filter=is_half, distinct=True)
    )
    done = {name: (screened, own) for name, screened, own in tallies}
    wanting = counts[Standing.OPEN] + counts[Standing.HALF]
    return [
        Share(person.username, screened, wanting - own_halves)
        for person in reviewers_of(review.project)
        for screened, own_halves in [done.get(person.username, (0, 0))]
    ]


def agreements_of(review: Review) -> list[PairAgreement]:
    """On whether a record goes on to the full text, before either had seen the other's verdict."""
    said = Opinion.ever.filter(candidate__review=review, stage=Stage.SCREENING, is_ruling=False)
    rows = said.values_list(
        primary_of("candidate__document"),
        Coalesce("screener__username", "imported_name"),
        *("verdict", "was_blind", "created_at", "withdrawn_at", "id", "candidate__document"),
    )
    copies = Opinion.also_on.through.objects.filter(opinion__candidate__review=review)
    also_on = set(copies.values_list("opinion", "document"))
    tables: dict[tuple[str, str], Counter[tuple[bool, bool]]] = defaultdict(Counter)
    in_order = rows.order_by(primary_of("candidate__document"), "id")
    for _, own in groupby(in_order.iterator(), itemgetter(0)):
        if pair := _first_to_meet([Given(*row[1:]) for row in own], also_on):
            one, other = sorted(pair)
            tables[one.name, other.name][
                one.verdict != Verdict.EXCLUDE, other.verdict != Verdict.EXCLUDE
            ] += 1
    return [
        PairAgreement(
            pair,
            table.total(),
            table[True, True] + table[False, False],
            kappa(table[True, True], table[True, False], table[False, True], table[False, False]),
        )
        for pair, table in sorted(tables.items())
    ]


def _first_to_meet(verdicts: list[Given], also_on: set[tuple[int, int]]) -> tuple[Given, Given] | None:
    """The first two that stood on one record at once. Whatever came later was not independent."""
    for count, one in enumerate(verdicts):
        for other in reversed(verdicts[:count]):
            is_in_force = not other.withdrawn_at or other.withdrawn_at > one.given_at
            was_merged = other.document == one.document or (one.id, other.document) in also_on
            if is_in_force and was_merged and other.name.casefold() != one.name.casefold():
                return (other, one) if one.was_blind and other.was_blind else None
    return None


def relevance_in_order(review: Review) -> list[bool]:
    """A record that anyone would keep counts as relevant, until a ruling says otherwise."""
    return [standing != Standing.EXCLUDE for standing, _, _ in _screened(review)]


def course_of(review: Review, records: int) -> Course:
    """Only what the queue put ahead of every unscreened record says anything about those."""
    newest = unscreened(review).values_list("source__job__created_at", flat=True).last()
    screened, relevant, found_before = _screened(review), [], 0
    for standing, was_ranked, at in screened:
        if was_ranked and (newest is None or at > newest):
            relevant.append(standing != Standing.EXCLUDE)
        else:
            found_before += standing != Standing.EXCLUDE
    return Course(relevant, max(0, records - len(screened)), found_before)


def _screened(review: Review) -> list[tuple]:
    screened = candidates_of(review).exclude(standing__in=[Standing.OPEN, Standing.HALF])
    in_order = screened.order_by("first_screened_at", "id")
    return list(in_order.values_list("standing", "was_ranked", "first_screened_at"))

"""What the crowd said of the sentence that a span stands in."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import Count, Q

from annotation.documents.corpus.models import Document
from annotation.pico.crowd.models import Answer, Question
from annotation.pico.review.spans import ReviewSpan


def votes_behind(document: Document, spans: Sequence[ReviewSpan]) -> dict[str, dict[str, int | str]]:
    """By span's key: the counted yes, no and unsure for its element in its first sentence, and any ruling."""
    counts = {
        answer: Count("votes", filter=Q(votes__answer=answer, votes__slot__isnull=False))
        for answer in Answer.values
    }
    answered = Question.objects.filter(Q(slots_filled__gt=0) | ~Q(ruling=""), sentence__document=document)
    rows: Iterable[Any] = answered.values("element", "sentence__start", "sentence__end", "ruling").annotate(
        **counts
    )
    in_order = sorted(spans, key=lambda span: (span.element.id, span.start))
    places = [(span.element.id, span.start) for span in in_order]

    def starting_in(row: Any) -> list[ReviewSpan]:
        first, last = (
            bisect_left(places, (row["element"], row[f"sentence__{edge}"])) for edge in ("start", "end")
        )
        return in_order[first:last]

    return {
        span.key: {name: row[name] for name in (*counts, "ruling")}
        for row in rows
        for span in starting_in(row)
    }

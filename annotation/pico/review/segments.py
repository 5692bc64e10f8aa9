"""Cuts a text at every span's edges, since HTML cannot draw ranges that cross."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from django.utils.html import escape
from django.utils.safestring import mark_safe

from annotation.pico.review.spans import ReviewSpan


@dataclass(frozen=True)
class Segment:
    text: str
    covering: list[ReviewSpan]
    starting: list[ReviewSpan]

    @property
    def html(self) -> str:
        """A browser drops a bare carriage return, which would shift every offset after it."""
        return mark_safe(escape(self.text).replace("\r", "&#13;"))


def segments(text: str, spans: Sequence[ReviewSpan], start: int, end: int) -> list[Segment]:
    """The pieces of `text[start:end]`, in order."""
    entering: dict[int, list[ReviewSpan]] = defaultdict(list)
    edges = {start, end}
    for span in spans:
        if span.start < end and start < span.end:
            entering[max(start, span.start)].append(span)
            edges |= {max(start, span.start), min(end, span.end)}
    pieces = []
    covering: list[ReviewSpan] = []
    for left, right in pairwise(sorted(edges)):
        covering = [span for span in covering if left < span.end] + entering[left]
        covering.sort(key=lambda span: span.element.id)
        pieces.append(Segment(text[left:right], covering, [span for span in covering if span.start == left]))
    return pieces

"""Lays the boxes out as SVG: side by side for print, or in one column for a phone."""

from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter

from django.http import StreamingHttpResponse
from django.template.loader import render_to_string

from annotation.reviews.reporting.boxes import CREDIT, HEADING, Entry, Step, steps_of
from annotation.reviews.reporting.flow import flow_of
from annotation.reviews.reporting.wrapping import wrap
from annotation.reviews.screening.models import Review
from reviewapp.pages import download

FONT, LINE, BETWEEN_ENTRIES, PADDING, INDENT = 14, 18, 4, 12, 12
NOTE_FONT, NOTE_LINE = 11, 15
MARGIN, GAP, BAND = 2, 28, 28
# The least height that holds a phase's name on its side.
MIN_PHASE_HEIGHT = 76


@dataclass(frozen=True)
class Layout:
    width: int
    main_left: int
    main_width: int
    side_left: int
    # Where the arrows run down.
    trunk: int

    @property
    def side_width(self) -> int:
        return self.width - MARGIN - self.side_left

    @property
    def is_stacked(self) -> bool:
        return self.side_left < self.main_left + self.main_width


WIDE = Layout(width=760, main_left=44, main_width=330, side_left=418, trunk=209)
NARROW = Layout(width=336, main_left=38, main_width=296, side_left=76, trunk=52)


@dataclass(frozen=True)
class Text:
    x: int
    y: int
    words: str


@dataclass
class Box:
    x: int
    y: int
    width: int
    height: int
    kind: str
    texts: list[Text] = field(default_factory=list)

    @property
    def bottom(self) -> int:
        return self.y + self.height

    @property
    def middle(self) -> int:
        return self.y + self.height // 2


def svg_file(review: Review) -> StreamingHttpResponse:
    drawing = draw(review, steps_of(flow_of(review)))
    return download(f"{review.name} PRISMA", "svg", ['<?xml version="1.0" encoding="UTF-8"?>\n', drawing])


def draw(review: Review, steps: list[Step], layout: Layout = WIDE) -> str:
    heading = _box([Entry(HEADING)], MARGIN, MARGIN, layout.width - 2 * MARGIN, "heading")
    boxes, phases, arrows = [heading], [], []
    above, top = None, heading.bottom + PADDING
    for phase, its_steps in groupby(steps, attrgetter("phase")):
        phase_top = top
        for step in its_steps:
            main, side = _place(step, top, layout)
            if main and above:
                arrows.append(_arrow_down(layout.trunk, above.bottom, main.y))
            if side:
                start = main.x + main.width if main and not layout.is_stacked else layout.trunk
                arrows.append(_arrow_right(start, side.x, side.middle))
            above = main or above
            boxes += filter(None, (main, side))
            top = boxes[-1].bottom + GAP
        band = Box(MARGIN, phase_top, BAND, top - GAP - phase_top, "phase")
        band.texts.append(Text(MARGIN + BAND // 2 + 5, band.middle, phase))
        phases.append(band)
    notes = ["People made every exclusion; automation tools made none.", CREDIT]
    if not all(step.main for step in steps):
        notes.insert(0, "Dashed boxes are not in the template: they hold what has no decision yet.")
    lines = [line for note in notes for line in wrap(note, (layout.width - 2 * MARGIN) / NOTE_FONT)]
    context = {
        "title": " ".join(wrap(f"PRISMA 2020 flow diagram: {review.name}", ems=1000)),
        "description": " ".join(wrap(_described(steps), ems=1000)),
        "width": layout.width,
        "height": top + NOTE_LINE * len(lines),
        "boxes": boxes,
        "phases": phases,
        "arrows": arrows,
        "notes": [Text(MARGIN, top + NOTE_LINE * at, line) for at, line in enumerate(lines)],
        "font": FONT,
        "note_font": NOTE_FONT,
    }
    return render_to_string("reviews/reporting/diagram.svg", context)


def _place(step: Step, top: int, layout: Layout) -> tuple[Box | None, Box | None]:
    main = _box(step.main, layout.main_left, top, layout.main_width, "count") if step.main else None
    if not step.side:
        if main:
            _stretch(main, MIN_PHASE_HEIGHT)
        return main, None
    if main and layout.is_stacked:
        top = main.bottom + PADDING
    side = _box(step.side, layout.side_left, top, layout.side_width, "count" if main else "unfinished")
    if main and not layout.is_stacked:
        _stretch(main, side.height)
        _stretch(side, main.height)
    return main, side


def _box(entries: list[Entry], x: int, y: int, width: int, kind: str) -> Box:
    texts, below = [], y + PADDING
    for entry in entries:
        left = PADDING + INDENT * entry.depth
        for line in wrap(entry.label, (width - left - PADDING) / FONT, entry.figure):
            texts.append(Text(x + left, below + FONT, line))
            below += LINE
        below += BETWEEN_ENTRIES
    return Box(x, y, width, below - BETWEEN_ENTRIES + PADDING - y, kind, texts)


def _stretch(box: Box, height: int) -> None:
    """Its text stays in the middle."""
    more = max(0, height - box.height)
    box.height += more
    box.texts = [Text(text.x, text.y + more // 2, text.words) for text in box.texts]


# Heads are part of the path, since some word processors drop SVG's markers.
def _arrow_down(x: int, start: int, end: int) -> str:
    return f"M{x} {start}V{end - 8}h-3.5l3.5 7l3.5 -7h-3.5"


def _arrow_right(start: int, end: int, y: int) -> str:
    return f"M{start} {y}H{end - 8}v-3.5l7 3.5l-7 3.5v-3.5"


def _described(steps: list[Step]) -> str:
    boxes = (box for step in steps for box in (step.main, step.side) if box)
    return " ".join(f"{'; '.join(map(str, box))}.".replace(":;", ":") for box in boxes)

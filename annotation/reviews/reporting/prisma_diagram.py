"""The PRISMA 2020 flow diagram: what its boxes say, and their drawing as SVG."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from django.http import StreamingHttpResponse
from django.template.loader import render_to_string

from annotation.reviews.reporting.prisma_counts import Flow, NamedCount, total
from annotation.reviews.screening.models import Review
from reviewapp.pages import download

HEADING = "Identification of studies via databases and registers"
CREDIT = (
    "Template: Page MJ, McKenzie JE, Bossuyt PM, et al. The PRISMA 2020 statement: an updated guideline "
    "for reporting systematic reviews. BMJ 2021;372:n71. doi:10.1136/bmj.n71"
)
MAX_NAMED = 20
FONT, LINE, BETWEEN_LINES, PADDING, INDENT = 14, 18, 4, 12, 12
NOTE_FONT, NOTE_LINE = 11, 15
MARGIN, GAP, BAND = 2, 28, 28
# The least height that holds a phase's name on its side.
MIN_PHASE_HEIGHT = 76
# An arrow's head is part of its path, since some word processors drop SVG's markers.
HEAD_DOWN, HEAD_RIGHT = "h-3.5l3.5 7l3.5 -7h-3.5", "v-3.5l7 3.5l-7 3.5v-3.5"
# SVG does not wrap text, so it is measured here.
# In ems, no less than in Arial or Helvetica. Other scripts get room for any font that stands in.
LETTER_WIDTHS = {
    **dict.fromkeys(map(chr, range(32, 127)), 0.6),
    **dict.fromkeys("abcdeghknopqsuvxyz0123456789", 0.56),
    **dict.fromkeys("ABCDEFGHKLNOPQRSTUVXYZ&w", 0.78),
    **dict.fromkeys(" ijlft.,:;!'|/I[]", 0.28),
    **dict.fromkeys("r()-", 0.34),
    **dict.fromkeys("mMW%@", 1.02),
}


@dataclass(frozen=True)
class BoxLine:
    """One line of a box, such as “Records screened (n = 12)”. `depth` indents it."""

    label: str
    count: int | None = None
    depth: int = 0

    @property
    def figure(self) -> str:
        return "" if self.count is None else f"(n = {self.count:,})"

    def __str__(self) -> str:
        return f"{self.label} {self.figure}".rstrip()


@dataclass(frozen=True)
class DiagramRow:
    """A box on the way down, and the one beside it. Work in progress has only the second."""

    phase: str
    main: list[BoxLine]
    side: list[BoxLine]


@dataclass(frozen=True)
class Layout:
    """Where the boxes go: side by side for print, or in one column for a phone."""

    width: int
    main_left: int
    main_width: int
    side_left: int
    # Where the arrows run down.
    trunk: int
    is_stacked: bool


WIDE = Layout(width=760, main_left=44, main_width=330, side_left=418, trunk=209, is_stacked=False)
NARROW = Layout(width=336, main_left=38, main_width=296, side_left=76, trunk=52, is_stacked=True)


@dataclass(frozen=True)
class _SvgText:
    x: int
    y: int
    words: str


@dataclass
class _Box:
    x: int
    y: int
    width: int
    height: int
    kind: str
    texts: list[_SvgText]

    @property
    def bottom(self) -> int:
        return self.y + self.height


def svg_file(review: Review) -> StreamingHttpResponse:
    drawing = draw(review, diagram_rows(Flow(review)))
    return download(f"{review.name} PRISMA", "svg", ['<?xml version="1.0" encoding="UTF-8"?>\n', drawing])


def diagram_rows(flow: Flow) -> list[DiagramRow]:
    """What the boxes say, in the words of PRISMA 2020's template for databases and registers."""
    identified = [
        BoxLine("Records identified from:"),
        BoxLine("Databases", total(flow.databases), 1),
        *_named(flow.databases, "Other databases", 2),
        BoxLine("Registers", total(flow.registers), 1),
        *_named(flow.registers, "Other registers", 2),
    ]
    other_reasons = "Records removed for other reasons" + ": unreadable" * bool(flow.unreadable)
    removed = [
        BoxLine("Records removed before screening:"),
        BoxLine("Duplicate records removed", flow.duplicates, 1),
        BoxLine("Records marked as ineligible by automation tools", 0, 1),
        BoxLine(other_reasons, flow.unreadable, 1),
    ]
    unsettled = [
        BoxLine("Not screened", flow.not_screened, 1),
        BoxLine("Awaiting a second screener", flow.half_screened, 1),
        BoxLine("In conflict", flow.in_conflict, 1),
    ]
    not_retrieved = [BoxLine("Reports not retrieved", flow.not_retrieved)]
    excluded = [BoxLine("Reports excluded", flow.reports_excluded), *_named(flow.reasons, "Other reasons", 1)]
    screening = [
        ([], [BoxLine("Records with no decision", flow.unsettled), *(one for one in unsettled if one.count)]),
        ([BoxLine("Records screened", flow.screened)], [BoxLine("Records excluded", flow.excluded)]),
        ([BoxLine("Reports sought for retrieval", flow.sought)], not_retrieved),
        ([], [BoxLine("Reports awaiting a full-text decision", flow.awaiting_full_text)]),
        ([BoxLine("Reports assessed for eligibility", flow.assessed)], excluded),
    ]
    included = [
        BoxLine("Studies included in review", flow.studies_included),
        BoxLine("Reports of included studies", flow.reports_included),
    ]
    return [
        DiagramRow("Identification", identified, removed),
        *(DiagramRow("Screening", main, side) for main, side in screening if main or side[0].count),
        DiagramRow("Included", included, []),
    ]


def draw(review: Review, rows: list[DiagramRow], layout: Layout = WIDE) -> str:
    """The diagram as an `<svg>` element."""
    heading = _box([BoxLine(HEADING)], MARGIN, MARGIN, layout.width - 2 * MARGIN, "heading")
    boxes, phases, arrows = [heading], [], []
    above, top = None, heading.bottom + PADDING
    for phase, its_rows in groupby(rows, attrgetter("phase")):
        phase_top = top
        for row in its_rows:
            main, side = _place(row, top, layout)
            if main and above:
                arrows.append(f"M{layout.trunk} {above.bottom}V{main.y - 8}{HEAD_DOWN}")
            if side:
                start = main.x + main.width if main and not layout.is_stacked else layout.trunk
                arrows.append(f"M{start} {side.y + side.height // 2}H{side.x - 8}{HEAD_RIGHT}")
            above = main or above
            boxes += filter(None, (main, side))
            top = boxes[-1].bottom + GAP
        height = top - GAP - phase_top
        name = _SvgText(MARGIN + BAND // 2 + 5, phase_top + height // 2, phase)
        phases.append(_Box(MARGIN, phase_top, BAND, height, "phase", [name]))
    notes = ["People made every exclusion; automation tools made none.", CREDIT]
    if not all(row.main for row in rows):
        notes.insert(0, "Dashed boxes are not in the template: they hold what has no decision yet.")
    lines = [line for note in notes for line in _wrap(note, (layout.width - 2 * MARGIN) / NOTE_FONT)]
    context = {
        "title": " ".join(_wrap(f"PRISMA 2020 flow diagram: {review.name}", ems=1000)),
        "description": " ".join(_wrap(_described(rows), ems=1000)),
        "width": layout.width,
        "height": top + NOTE_LINE * len(lines),
        "boxes": boxes,
        "phases": phases,
        "arrows": arrows,
        "notes": [_SvgText(MARGIN, top + NOTE_LINE * at, line) for at, line in enumerate(lines)],
        "font": FONT,
        "note_font": NOTE_FONT,
    }
    return render_to_string("reviews/reporting/diagram.svg", context)


def width_of(text: str) -> float:
    """The most room that a text takes, in ems."""
    return sum(LETTER_WIDTHS.get(letter) or _foreign_width(letter) for letter in text)


def _named(counts: list[NamedCount], rest: str, depth: int) -> list[BoxLine]:
    """A line for each count. Beyond `MAX_NAMED`, the smallest share one line that is called `rest`."""
    if len(counts) > MAX_NAMED:
        counts = [*counts[: MAX_NAMED - 1], NamedCount(rest, total(counts[MAX_NAMED - 1 :]))]
    return [BoxLine(one.name, one.count, depth) for one in counts]


def _place(row: DiagramRow, top: int, layout: Layout) -> tuple[_Box | None, _Box | None]:
    """A row's two boxes, either of which may be missing."""
    main = _box(row.main, layout.main_left, top, layout.main_width, "count") if row.main else None
    if not row.side:
        if main:
            _stretch(main, MIN_PHASE_HEIGHT)
        return main, None
    if main and layout.is_stacked:
        top = main.bottom + PADDING
    side_width = layout.width - MARGIN - layout.side_left
    side = _box(row.side, layout.side_left, top, side_width, "count" if main else "unfinished")
    if main and not layout.is_stacked:
        _stretch(main, side.height)
        _stretch(side, main.height)
    return main, side


def _box(lines: list[BoxLine], x: int, y: int, width: int, kind: str) -> _Box:
    texts, below = [], y + PADDING
    for line in lines:
        left = PADDING + INDENT * line.depth
        for words in _wrap(line.label, (width - left - PADDING) / FONT, line.figure):
            texts.append(_SvgText(x + left, below + FONT, words))
            below += LINE
        below += BETWEEN_LINES
    return _Box(x, y, width, below - BETWEEN_LINES + PADDING - y, kind, texts)


def _stretch(box: _Box, height: int) -> None:
    """Makes a box at least this high, with its text in the middle."""
    more = max(0, height - box.height)
    box.height += more
    box.texts = [_SvgText(text.x, text.y + more // 2, text.words) for text in box.texts]


def _described(rows: list[DiagramRow]) -> str:
    """The whole diagram in words, for screen readers."""
    boxes = (box for row in rows for box in (row.main, row.side) if box)
    return " ".join(f"{'; '.join(map(str, box))}.".replace(":;", ":") for box in boxes)


def _foreign_width(letter: str) -> float:
    if unicodedata.combining(letter):
        return 0
    if plain := LETTER_WIDTHS.get(unicodedata.normalize("NFD", letter)[0]):
        return plain
    return 0.75 if letter.islower() else 1.25


def _wrap(text: str, ems: float, ending: str = "") -> list[str]:
    """Breaks text into lines, with `ending` in one piece. Unprintable letters go, as XML forbids some."""
    words = ("".join(filter(str.isprintable, word)) for word in text.split())
    lines: list[str] = []
    for piece in filter(None, [*(piece for word in words for piece in _pieces(word, ems)), ending]):
        if lines and width_of(joined := f"{lines[-1]} {piece}") <= ems:
            lines[-1] = joined
        else:
            lines.append(piece)
    return lines


def _pieces(word: str, ems: float) -> Iterator[str]:
    """A word, cut up if it is too long for one line."""
    piece = ""
    for letter in word:
        if width_of(piece + letter) > ems:
            yield piece
            piece = ""
        piece += letter
    yield piece

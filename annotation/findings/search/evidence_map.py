"""One element's commonest concepts against another's, with the number of studies for each pair."""

from dataclasses import dataclass

from annotation.findings.concepts.models import Concept
from annotation.findings.search.facets import Tally, commonest
from annotation.findings.search.ids import shared
from annotation.findings.search.matching import Found
from annotation.findings.search.query import Query
from annotation.projects.models import Element, Project

SIZES = (10, 20, 30)


@dataclass(frozen=True)
class Cell:
    """Or a heading. `query` finds the very studies that it counts."""

    concept: Concept
    studies: int
    query: Query


@dataclass(frozen=True)
class Row:
    heading: Cell
    cells: list[Cell]


@dataclass(frozen=True)
class EvidenceMap:
    down: Element
    across: Element
    columns: list[Cell]
    rows: list[Row]

    @property
    def most(self) -> int:
        return max((cell.studies for row in self.rows for cell in row.cells), default=0)


def usual_axes(project: Project) -> tuple[Element, Element]:
    elements = {element.key: element for element in project.elements.all()}
    every = list(elements.values())
    return elements.get("intervention", every[0]), elements.get("outcome", every[-1])


def draw(found: Found, down: Element, across: Element, size: int) -> EvidenceMap:
    """A study counts once in a cell if any one of its reports names both concepts."""
    tallies = commonest(found, [down, across], size)

    def headings(element: Element) -> list[tuple[Cell, Tally]]:
        pairs = [
            (
                Cell(one.concept, found.studies_in(one.records), found.query.narrowed(element, one.concept)),
                one,
            )
            for one in tallies[element]
        ]
        return sorted(pairs, key=lambda pair: -pair[0].studies)

    def cell(heading: Cell, row: Tally, column: Tally) -> Cell:
        studies = found.studies_in(shared(row.records, column.records))
        return Cell(column.concept, studies, heading.query.narrowed(across, column.concept))

    columns = headings(across)
    rows = [
        Row(heading, [cell(heading, row, column) for _, column in columns]) for heading, row in headings(down)
    ]
    return EvidenceMap(down, across, [heading for heading, _ in columns], rows)

"""The diagram's boxes, worded as in PRISMA 2020's template for searches of databases and registers."""

from dataclasses import dataclass

from annotation.reviews.reporting.flow import Flow, Tally, total

HEADING = "Identification of studies via databases and registers"
CREDIT = (
    "Template: Page MJ, McKenzie JE, Bossuyt PM, et al. The PRISMA 2020 statement: an updated guideline "
    "for reporting systematic reviews. BMJ 2021;372:n71. doi:10.1136/bmj.n71"
)
MAX_NAMED = 20


@dataclass(frozen=True)
class Entry:
    label: str
    count: int | None = None
    depth: int = 0

    @property
    def figure(self) -> str:
        return "" if self.count is None else f"(n = {self.count:,})"

    def __str__(self) -> str:
        return f"{self.label} {self.figure}".rstrip()


@dataclass(frozen=True)
class Step:
    """A box on the way down, and the one beside it. Work in progress has only the second."""

    phase: str
    main: list[Entry]
    side: list[Entry]


def steps_of(flow: Flow) -> list[Step]:
    identified = [
        Entry("Records identified from:"),
        Entry("Databases", total(flow.databases), 1),
        *_named(flow.databases, "Other databases", 2),
        Entry("Registers", total(flow.registers), 1),
        *_named(flow.registers, "Other registers", 2),
    ]
    removed = [
        Entry("Records removed before screening:"),
        Entry("Duplicate records removed", flow.duplicates, 1),
        Entry("Records marked as ineligible by automation tools", 0, 1),
        Entry(
            "Records removed for other reasons" + ": unreadable" * bool(flow.unreadable), flow.unreadable, 1
        ),
    ]
    unsettled = [
        Entry("Not screened", flow.not_screened, 1),
        Entry("Awaiting a second screener", flow.half_screened, 1),
        Entry("In conflict", flow.in_conflict, 1),
    ]
    steps = [
        Step("Identification", identified, removed),
        Step(
            "Screening",
            [],
            [Entry("Records with no decision", flow.unsettled), *(one for one in unsettled if one.count)],
        ),
        Step(
            "Screening",
            [Entry("Records screened", flow.screened)],
            [Entry("Records excluded", flow.excluded)],
        ),
        Step(
            "Screening",
            [Entry("Reports sought for retrieval", flow.sought)],
            [Entry("Reports not retrieved", flow.not_retrieved)],
        ),
        Step("Screening", [], [Entry("Reports awaiting a full-text decision", flow.awaiting_full_text)]),
        Step(
            "Screening",
            [Entry("Reports assessed for eligibility", flow.assessed)],
            [Entry("Reports excluded", flow.reports_excluded), *_named(flow.reasons, "Other reasons", 1)],
        ),
        Step(
            "Included",
            [
                Entry("Studies included in review", flow.studies_included),
                Entry("Reports of included studies", flow.reports_included),
            ],
            [],
        ),
    ]
    return [step for step in steps if step.main or step.side[0].count]


def _named(tallies: list[Tally], rest: str, depth: int) -> list[Entry]:
    if len(tallies) > MAX_NAMED:
        tallies = [*tallies[: MAX_NAMED - 1], Tally(rest, total(tallies[MAX_NAMED - 1 :]))]
    return [Entry(one.name, one.count, depth) for one in tallies]

"""Writes a file's decisions where a review has none, and says what became of each row."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.utils.text import Truncator

from annotation.formats.cleaning import clean
from annotation.formats.records import Rejection
from annotation.formats.tables import earlier_decisions
from annotation.formats.tables.earlier_decisions import DecisionRow, GivenVerdict
from annotation.pico.review.assignments import reviewers_of
from annotation.reviews.reporting.full_texts import in_words, spelt_as_listed
from annotation.reviews.reporting.matching import Catalogue, Unmatched
from annotation.reviews.reporting.models import DecisionFile, FileRow, Outcome
from annotation.reviews.screening.models import PASSED, FullText, Opinion, Stage, Standing
from annotation.reviews.screening.records import ScreenedRecord, load, save, standing_of
from annotation.reviews.screening.relearning import mark_stale

FULL_TEXTS = {
    earlier_decisions.INCLUDE: FullText.INCLUDED,
    earlier_decisions.EXCLUDE: FullText.EXCLUDED,
    earlier_decisions.NOT_RETRIEVED: FullText.NOT_RETRIEVED,
}
SIDES = {earlier_decisions.MAYBE: earlier_decisions.INCLUDE}
MAX_NAME_CHARS = 150


@dataclass(slots=True)
class Matched:
    row: DecisionRow
    document_id: int | None
    # Why the row is not to be applied, if that is known from the file alone.
    obstacle: str = ""


class Clash(Exception):
    pass


def match(catalogue: Catalogue, row: DecisionRow | Rejection) -> Matched:
    if isinstance(row, Rejection):
        return Matched(DecisionRow(row.line), None, row.cause)
    try:
        return Matched(row, catalogue.find(row))
    except Unmatched as cause:
        return Matched(row, None, str(cause))


def set_aside_contradictions(matches: Sequence[Matched]) -> None:
    """Where one person decides one record both ways, the order of the rows must not pick the winner."""
    sides: dict[tuple[object, ...], dict[str, int]] = defaultdict(dict)
    for one in matches:
        for key, side in _sides(one).items():
            sides[key].setdefault(side, one.row.line)
    for one in matches:
        for key, side in _sides(one).items():
            if line := next((line for other, line in sides[key].items() if other != side), None):
                one.obstacle = f"line {line} decides the same record otherwise, so it is left unsettled"


def _sides(one: Matched) -> dict[tuple[object, ...], str]:
    return {
        (one.document_id, stage, said.screener.casefold()): SIDES.get(said.verdict, said.verdict)
        for stage, all_said in enumerate((one.row.screening, one.row.full_text))
        for said in all_said
        if one.document_id
    }


def apply(source: DecisionFile, matches: Sequence[Matched]) -> None:
    """Call it in a transaction."""
    review = source.review
    review.project.lock()
    review.lock()
    review.refresh_from_db()
    # Records may have been merged or removed since they were matched.
    records = load(review, [one.document_id for one in matches if one.document_id])
    writer, reports = Writer(source), []
    for one in matches:
        row, record = one.row, records.get(one.document_id or 0)
        heading = Truncator(row.title or row.abstract or row.doi or row.pmid or row.id).chars(200)
        reports.append(report := FileRow(source=source, line=row.line, heading=heading))
        if not record:
            report.outcome, report.cause = Outcome.UNMATCHED, one.obstacle or "its record has been removed"
            continue
        report.document_id = record.candidate.document_id
        if one.obstacle or not (row.screening or row.full_text):
            report.outcome = Outcome.UNDECIDED
            report.cause = one.obstacle or row.remark or "the file has no decision on it"
        else:
            report.outcome, report.cause = writer.write(record, row)
    save(records.values())
    FileRow.objects.bulk_create(reports)
    if any(report.outcome == Outcome.APPLIED for report in reports):
        mark_stale(review)


class Writer:
    """A name that is a reviewer's username is that reviewer, so that nobody is their own second screener."""

    def __init__(self, source: DecisionFile) -> None:
        self.source = source
        self.members = {one.username.casefold(): one for one in reviewers_of(source.review.project)}

    def write(self, record: ScreenedRecord, row: DecisionRow) -> tuple[str, str]:
        """The row's outcome and cause. It adds all of the row's opinions, or none."""
        try:
            verdicts = self._new_verdicts(record, row)
            decided = self._new_full_text_decisions(record, row, _standing_with(record, verdicts))
        except Clash as clash:
            return Outcome.CLASHING, str(clash)
        for opinion in [*verdicts, *decided]:
            record.add(opinion)
        done = [_screened_as(record)] * bool(verdicts) + [_full_text_as(record)] * bool(decided)
        cause = "; ".join(filter(None, [*(done or ["this review says the same already"]), row.remark]))
        return Outcome.APPLIED if done else Outcome.UNCHANGED, cause

    def _opinions(self, all_said: Sequence[GivenVerdict], stage: str) -> list[Opinion]:
        """A final decision is the importer's. It is a ruling wherever one verdict would not settle it."""
        review, opinions = self.source.review, []
        for said in all_said:
            name = clean(said.screener)[:MAX_NAME_CHARS]
            member = self.members.get(name.casefold()) if name else self.source.created_by
            reason, *others = [spelt_as_listed(review, one) for one in said.reasons] or [""]
            opinions.append(
                Opinion(
                    stage=stage,
                    screener=member,
                    imported_name="" if member else name,
                    verdict=FULL_TEXTS[said.verdict] if stage == Stage.FULL_TEXT else said.verdict,
                    reason=reason,
                    other_reasons=others,
                    is_ruling=not name and (review.is_dual or stage == Stage.FULL_TEXT or len(all_said) > 1),
                    imported_from=self.source.filename,
                    imported_by_id=self.source.job_id,
                )
            )
        return opinions

    def _new_verdicts(self, record: ScreenedRecord, row: DecisionRow) -> list[Opinion]:
        given = self._opinions(row.screening, Stage.SCREENING)
        here, standing = record.current(), record.candidate.standing
        if not given or standing == Standing.OPEN:
            return given
        known = {(one.giver, one.is_ruling) for one in here}
        new = [one for one in given if (one.giver, one.is_ruling) not in known]
        if standing == Standing.HALF:
            if not new and {one.verdict for one in given} == {
                one.imported_from and one.verdict for one in here
            }:
                return []
            # Agreeing or not, since the report would otherwise give the blind verdict away.
            if not new or any(one.is_ruling for one in new):
                raise Clash("it has been screened here, and awaits a second screener")
            return new
        if all(one.imported_by_id == self.source.job_id for one in here):
            return new
        in_file = standing_of([one for one in given if one.is_ruling] or given, is_dual=False)[0]
        if standing == Standing.CONFLICT and (new or in_file != standing):
            raise Clash("it is in conflict here, which only a ruling settles")
        if standing != in_file and not {standing, in_file} <= set(PASSED):
            raise Clash(f"the file says {in_file}, but the decision here is {standing}")
        return []

    def _new_full_text_decisions(
        self, record: ScreenedRecord, row: DecisionRow, standing: str
    ) -> list[Opinion]:
        if not (given := self._opinions(row.full_text, Stage.FULL_TEXT)):
            return []
        if standing not in PASSED:
            raise Clash("it has a full-text decision, but has not passed screening")
        here = record.counted(Stage.FULL_TEXT)
        if all(one.imported_by_id == self.source.job_id and one.giver != given[0].giver for one in here):
            return given
        for one in given:
            if not any(_is_same_decision(one, other) for other in here):
                now = in_words(record.candidate.full_text, record.candidate.full_text_reason)
                raise Clash(
                    f"the file says {in_words(one.verdict, one.reason)}, but its full text is {now} here"
                )
        return []


def _standing_with(record: ScreenedRecord, new: Sequence[Opinion]) -> str:
    counted = [one for one in new if one.is_ruling] or [*record.counted(Stage.SCREENING), *new]
    return standing_of(counted, record.review.is_dual)[0]


def _is_same_decision(given: Opinion, here: Opinion) -> bool:
    return given.verdict == here.verdict and given.reason.casefold() in ("", here.reason.casefold())


def _screened_as(record: ScreenedRecord) -> str:
    candidate = record.candidate
    if candidate.standing == Standing.HALF:
        return "it has one verdict now, and awaits a second screener"
    if candidate.standing == Standing.CONFLICT:
        return "its screeners disagreed, so it is in conflict"
    return f"screened as {candidate.standing}" + f" ({candidate.reason})" * bool(candidate.reason)


def _full_text_as(record: ScreenedRecord) -> str:
    if not record.candidate.full_text:
        return "its screeners disagreed on the full text, which awaits a decision"
    return f"full text {in_words(record.candidate.full_text, record.candidate.full_text_reason)}"

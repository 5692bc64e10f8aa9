from annotation.formats.records import FormatError
from annotation.formats.tables.earlier_decisions import read_decisions
from annotation.reviews.reporting.decision_files import IMPORT_DECISIONS, apply_rows
from annotation.reviews.reporting.models import DecisionFile, RowOutcome
from annotation.reviews.reporting.row_matching import RecordIndex, set_aside_contradictions
from annotation.reviews.screening.models import Stage
from reviewapp.errors import Refusal
from reviewapp.jobs.running import Run, job_task

# Small enough that a screener never waits long for the review's lock.
ROWS_PER_WRITE = 500


@job_task(IMPORT_DECISIONS)
def import_decisions(run: Run) -> None:
    """Reads and matches the whole file before it stores anything, so a refused file changes nothing."""
    if not (source := DecisionFile.objects.filter(job_id=run.job_id).first()):
        raise Refusal("The review has been deleted.")
    run.say(f"Reading {source.filename}")
    try:
        with source.file.open("rb") as file:
            found = read_decisions(file.read(), of_full_texts=source.stage == Stage.FULL_TEXT)
    except FormatError as error:
        raise Refusal(f"{source.filename}: {error}. Nothing was imported.") from error
    DecisionFile.objects.filter(id=source.id).update(found_in=found.found_in)

    run.say("Matching its rows to the project's records")
    index, matches = RecordIndex(source.review.project), []
    for row in found.rows:
        run.check()
        matches.append(index.match(row))
    set_aside_contradictions(matches)

    run.say("Saving the decisions")
    # Each row's outcome commits with its decision, so an interrupted job resumes where it stopped.
    for start in range(source.rows.count(), len(matches), ROWS_PER_WRITE):
        run.advance(start, len(matches))
        with run.writing():
            apply_rows(source, matches[start : start + ROWS_PER_WRITE])
    run.advance(len(matches), len(matches))
    with run.writing():
        run.finish(f"Applied {source.counts[RowOutcome.APPLIED]:,} of {len(matches):,} rows")

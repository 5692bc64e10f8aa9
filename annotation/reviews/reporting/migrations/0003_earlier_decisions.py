"""Gives earlier releases' decisions the rows that they now follow from. Older archives get the same."""

from django.db import migrations
from django.db.models import Max, Q

FULL_TEXT_WORDS = {"included": "included", "excluded": "excluded", "not-retrieved": "not retrieved"}


def upgrade_project(apps, project_id):
    def rows(model):
        return apps.get_model(model)._base_manager

    opinions = rows("screening.Opinion").filter(candidate__review__project=project_id)
    opinions.filter(candidate__was_ranked=True, is_ruling=False).update(was_ranked=True)
    note_changes_of_mind(rows, opinions)
    for review_id in rows("screening.Review").filter(project=project_id).values_list("id", flat=True):
        convert_review(rows, review_id)

    imports = rows("corpus.Import").filter(project=project_id)
    imports.filter(Q(votes__gt=0) | Q(filename__startswith="Pasted: ")).update(is_search=False)
    if rows("corpus.Document").filter(project=project_id, merged_into__isnull=False).exists():
        title = "Bring together the work on merged copies"
        job = rows("jobs.Job").create(task="regroup", queue="light", cancellable=False, title=title)
        rows("projects.Project").get(id=project_id).jobs.add(job)


def note_changes_of_mind(rows, opinions):
    """A verdict that was given after a merge took the place of those on the hidden copies."""
    hidden = opinions.filter(candidate__document__merged_into__isnull=False).order_by()
    columns = ("candidate__review", "candidate__document", "candidate__document__merged_into")
    for review, copy, primary in hidden.values_list(*columns).distinct():
        merges = rows("duplicates.Pair").filter(Q(first=primary) | Q(first__merged_into=primary), state="merged")
        if merged_at := merges.aggregate(last=Max("decided_at"))["last"]:
            own = opinions.filter(candidate__review=review, candidate__document=primary)
            for opinion in own.filter(created_at__gt=merged_at):
                opinion.also_on.add(copy)


def convert_review(rows, review_id):
    """Links what a file applied to that file, and makes an opinion of each decision on a full text."""
    opinions = rows("screening.Opinion")
    applied = {}
    for file in rows("reporting.DecisionFile").filter(review=review_id, undone_at=None).order_by("id"):
        report = rows("reporting.FileRow").filter(source=file, outcome="applied")
        screened = report.filter(cause__startswith="screened as").values("document")
        own = opinions.filter(candidate__review=review_id, candidate__document__in=screened)
        own.filter(imported_from=file.filename).update(imported_by=file.job_id)
        decided = report.filter(cause__contains="full text ").values_list("document", "cause")
        applied |= {document: (file, cause) for document, cause in decided}

    new = []
    for candidate in rows("screening.Candidate").filter(review=review_id).exclude(full_text=""):
        verdict, reason = candidate.full_text, candidate.full_text_reason
        opinion = opinions.model(
            candidate=candidate, stage="full-text", verdict=verdict, reason=reason, is_ruling=True
        )
        file, cause = applied.get(candidate.document_id, (None, ""))
        if f"full text {FULL_TEXT_WORDS[verdict]}{f' ({reason})' if reason else ''};" in f"{cause};":
            opinion.screener_id, opinion.imported_by_id = file.created_by_id, file.job_id
            opinion.imported_from = file.filename
        new.append(opinion)
    opinions.bulk_create(new, 500)


def upgrade(apps, schema_editor):
    for project_id in apps.get_model("projects.Project").objects.values_list("id", flat=True):
        upgrade_project(apps, project_id)


def downgrade(apps, schema_editor):
    apps.get_model("screening.Opinion").objects.filter(stage="full-text").delete()


class Migration(migrations.Migration):
    dependencies = [
        ("corpus", "0006_import_is_search"),
        ("duplicates", "0001_initial"),
        ("jobs", "0002_presence_and_progress"),
        ("reporting", "0002_rows_keep_no_decisions"),
        ("screening", "0002_opinions_at_both_stages"),
    ]

    operations = [migrations.RunPython(upgrade, downgrade)]

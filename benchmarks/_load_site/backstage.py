"""What `bench load` does in the database itself. Each function prints its result as JSON."""

import json
from pathlib import Path

from django.db import connection, transaction
from django.db.models import OuterRef, Subquery
from django.test import Client

from annotation.pico.campaigns.models import Task
from annotation.pico.crowd.models import Vote
from annotation.pico.review import highlighting
from annotation.pico.review.models import STARTER, Decision, LiveModel, Reading
from annotation.projects.models import Project, Role
from benchmarks._corpora import with_crowd_spans
from benchmarks._load_site.floor import FloorRow
from inference.spans.decoding import Span
from reviewapp.accounts.models import User


def prepare(data: str, reviewers: int) -> None:
    """Makes the floor's table, the highlights and the reviewers. Prints the reviewers' sessions."""
    with connection.schema_editor() as editor:
        editor.create_model(FloorRow)
    project = Project.objects.get()
    _highlight(project, Path(data))
    sessions = []
    for number in range(reviewers):
        user, browser = User.objects.create_user(f"reviewer{number}"), Client()
        project.memberships.create(user=user, role=Role.REVIEWER)
        browser.force_login(user)
        sessions.append(browser.session.session_key)
    print(
        json.dumps({"sessions": sessions, "documents": list(project.documents.values_list("id", flat=True))})
    )


def report() -> None:
    """Prints the stored answers and corrections. An answer to a real sentence needs its vote too."""
    vote = Vote.objects.filter(question=OuterRef("question"), voter=OuterRef("worker__voter")).values(
        "answer"
    )
    tasks = Task.objects.exclude(reply="").values_list("id", "reply", "question", Subquery(vote))
    answers = [(task, reply) for task, reply, question, voted in tasks if not question or voted == reply]
    corrections = Decision.objects.values_list("document", "element", "start", "end", "verdict")
    print(json.dumps({"answers": answers, "corrections": list(corrections)}))


@transaction.atomic
def _highlight(project: Project, data: Path) -> None:
    """The corpus's own spans stand in for a model's, which would take minutes to find."""
    spans = {record["id"]: record["spans"] for record in with_crowd_spans(data)}
    for element in project.elements.filter(key__in=next(iter(spans.values()))):
        LiveModel.objects.create(element=element, version=STARTER)
    highlighting.store_readings(
        {
            (document, wanted): highlighting.Finding(
                [Span(start, end, 1.0) for start, end in spans[document.external_id][wanted.element.key]], 0
            )
            for wanted in highlighting.wanted_readings(project)
            for document in project.documents.all()
        }
    )
    Reading.objects.update(shown=True)

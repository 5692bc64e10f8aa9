from django.core.files.base import ContentFile
from django.db import transaction

from annotation.documents.importing.services import start_import
from annotation.management.demo.corpus import VOTES_PER_SENTENCE, demo_corpus
from annotation.projects.models import Project
from annotation.projects.services import create_project
from reviewapp.accounts.models import User


@transaction.atomic
def create_demo(user: User) -> Project:
    """It goes through the same import as a user's own file."""
    project = create_project(
        user,
        name="Demo: fictional trials",
        description="Made-up abstracts that already have votes, so that you can go straight to training.",
        votes_per_sentence=VOTES_PER_SENTENCE,
        is_demo=True,
    )
    start_import(project.memberships.get(), ContentFile(demo_corpus(), name="fictional-trials.jsonl"))
    return project

"""What an action was done to. It is looked up beforehand, since the action may delete it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from django.db.models import Model
from django.http import HttpRequest

from annotation.documents.corpus.models import Import
from annotation.management.audit.models import Entry
from annotation.pico.campaigns import lifecycle
from annotation.pico.campaigns.models import Campaign, KnownAnswer, Worker
from annotation.pico.crowd.models import Question
from annotation.projects.forms import ElementForm, SettingsForm
from annotation.projects.models import Element, Membership, Project
from annotation.reviews.living.models import SavedSearch
from annotation.reviews.reporting.models import DecisionFile
from annotation.reviews.screening.forms import ReviewForm
from annotation.reviews.screening.models import Review
from reviewapp.accounts.models import User
from reviewapp.jobs.models import Job


@dataclass(frozen=True)
class Subject:
    model: type[Model]
    # The part of a page's path, or else its form's field, that has the id. In the API it is mostly `pk`.
    parameter: str
    # The attribute that names it, or that holds the person who is meant. Empty for the row itself.
    shown_by: str = "name"
    # The log says which of these an action changed, but not to what: some hold codes.
    settings: Sequence[str] = ()

    def find(self, request: HttpRequest, path: Mapping[str, Any]) -> Model | None:
        key = path.get(self.parameter, path.get("pk"))
        try:
            return self._row(int(request.POST.get(self.parameter, "") if key is None else key))
        except ValueError:
            return None

    def shown(self, row: Model) -> object:
        return attrgetter(self.shown_by)(row) if self.shown_by else row

    def changed_since(self, before: Model) -> list[str]:
        if not (self.settings and (now := self._row(before.pk))):
            return []
        return [n.replace("_", " ") for n in self.settings if getattr(before, n) != getattr(now, n)]

    def _row(self, key: int) -> Model | None:
        return self.model._base_manager.filter(pk=key).first()


def point_at(entry: Entry, subject: object) -> None:
    if isinstance(subject, User):
        entry.person = subject
    elif isinstance(subject, Worker):
        entry.worker = subject
    else:
        entry.thing = str(subject).replace("\0", "")[:255]


ACCOUNT = Subject(User, "user_id", "")
CAMPAIGN = Subject(Campaign, "campaign_id", settings=lifecycle.SETTINGS)
DECISION_FILE = Subject(DecisionFile, "file_id", "filename")
ELEMENT = Subject(Element, "element_id", settings=ElementForm.Meta.fields)
IMPORT = Subject(Import, "import_id", "filename")
JOB = Subject(Job, "job_id", "title")
KNOWN_ANSWER = Subject(KnownAnswer, "known_id", "text")
MEMBER = Subject(Membership, "member_id", "user")
PROJECT = Subject(Project, "project_id", settings=[*SettingsForm.Meta.fields, "sensitive"])
QUESTION = Subject(Question, "question", "sentence.text")
REVIEW = Subject(Review, "review_id", settings=ReviewForm.Meta.fields)
SAVED_SEARCH = Subject(SavedSearch, "search_id", settings=["name", "query", "schedule", "is_paused"])
WORKER = Subject(Worker, "worker_id", "")

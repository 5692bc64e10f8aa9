"""Creating projects and elements, changing them, and starting a project's jobs."""

from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal

from annotation.formats.limits import MAX_ELEMENTS
from annotation.formats.records import element_key
from annotation.projects.models import Colour, Deletion, Element, Project, Role
from inference.spans.comparators import COMPARATOR, INTERVENTION
from inference.spans.decoding import default_limits
from reviewapp.accounts import services as accounts
from reviewapp.accounts.models import User
from reviewapp.errors import Refusal
from reviewapp.jobs import services as jobs
from reviewapp.jobs.models import ACTIVE, Job, JobKind

# Those that a new project starts with.
STANDARD_ELEMENTS = {
    "population": {
        "question": "Does this sentence say who took part in the trial?",
        "instructions": (
            "Answer yes if it describes the participants: their condition, age, sex, number or setting. "
            "Answer no if it only says “patients” or “the groups” without describing them."
        ),
    },
    "intervention": {
        "question": "Does this sentence name a treatment that the trial gave or compared?",
        "instructions": (
            "Answer yes for any drug, procedure, device or programme under test, and for what it was "
            "compared with, such as placebo or usual care. Answer no if it only says “treatment”."
        ),
    },
    COMPARATOR: {
        "question": "Does this sentence say what the control group got?",
        "instructions": (
            "Answer yes for what the treatment was measured against, such as placebo, usual care or no "
            "treatment. Answer no if it only says “controlled”, or compares treatments as equals."
        ),
        "colour": Colour.PURPLE,
    },
    "outcome": {
        "question": "Does this sentence name something that the trial measured?",
        "instructions": (
            "Answer yes for anything measured to judge the treatment, such as pain, survival, a test result, "
            "side effects or cost. Answer no if it only says that the treatment “worked”."
        ),
        "colour": Colour.GREEN,
    },
}

# Sent with `element`, inside the transaction that adds it.
element_added = Signal()
# Sent with `project` when a setting changes which spans its models show.
span_settings_changed = Signal()


def require_site_admin(user: User) -> None:
    accounts.require_site_admin(user, to="start a project")


@transaction.atomic
def create_project(user: User, **fields: Any) -> Project:
    require_site_admin(user)
    project = Project.objects.create(**fields)
    project.memberships.create(user=user, role=Role.ADMIN)
    for key, wording in STANDARD_ELEMENTS.items():
        create_element(project, name=key.capitalize(), **wording)
    return project


@transaction.atomic
def create_element(project: Project, name: str, **fields: Any) -> Element:
    project.lock()
    require_free_name(project.elements.all(), name)
    key, count = element_key(name), project.elements.count()
    if count >= MAX_ELEMENTS:
        raise Refusal(f"A project can have at most {MAX_ELEMENTS} elements.")
    defaults = {
        "colour": Colour.values[count % len(Colour)],
        "question": f"Does this sentence mention any {key}?",
        "max_words": default_limits(key).max_words,
    }
    element = project.elements.create(key=key, name=name, **defaults | fields)
    element_added.send(Element, element=element)
    return element


def lacks_comparator(project: Project) -> bool:
    """Whether its comparators are among its interventions, as in a project from an earlier release."""
    keys = {element_key(name) for names in project.elements.values_list("key", "name") for name in names}
    return INTERVENTION in keys and COMPARATOR not in keys


def add_comparator(project: Project) -> Element:
    return create_element(project, name=COMPARATOR.capitalize(), **STANDARD_ELEMENTS[COMPARATOR])


@transaction.atomic
def change_element(element: Element, **fields: Any) -> Element:
    element.project.lock()
    if not Element.objects.filter(id=element.id).exists():
        raise Refusal(f"{element.name} has been deleted.")
    if "name" in fields:
        require_free_name(element.project.elements.exclude(id=element.id), fields["name"])
    for name, value in fields.items():
        setattr(element, name, value)
    element.save(update_fields=list(fields))
    if fields.keys() & {"max_words", "max_spans"}:
        span_settings_changed.send(Project, project=element.project)
    return element


@transaction.atomic
def set_sensitive(project: Project, sensitive: bool) -> None:
    project.sensitive = sensitive
    project.save(update_fields=["sensitive"])
    span_settings_changed.send(Project, project=project)


def require_free_name(others: Iterable[Element], name: str) -> None:
    if not (key := element_key(name)):
        raise Refusal("An element needs a name that can be seen.")
    if any(key in (other.key, element_key(other.name)) for other in others):
        raise Refusal(f"This project already has an element called “{key}”.")


def deletions_seen_by(user: User) -> QuerySet[Deletion]:
    deletions = Deletion.objects.select_related("job")
    return deletions if user.is_superuser else deletions.filter(user_id=user.id)


def start_job(project: Project, kind: JobKind, title: str) -> Job:
    """Queues a job, and adds it to the project's list."""
    job = jobs.enqueue(kind, title)
    project.jobs.add(job)
    return job


def active_job(project: Project, kind: JobKind) -> Job | None:
    return project.jobs.filter(task=kind.task, status__in=ACTIVE).first()

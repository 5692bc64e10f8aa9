"""Projects, who is in them, and the elements that they look for."""

import re

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from inference.spans.decoding import SpanLimits
from reviewapp.accounts.models import User
from reviewapp.jobs.models import Job


class Project(models.Model):
    """One team's records, votes, models and reviews."""

    name = models.CharField(max_length=120)
    description = models.TextField(blank=True, max_length=2000)
    votes_per_sentence = models.PositiveSmallIntegerField(
        default=3,
        validators=[MinValueValidator(1), MaxValueValidator(25)],
        help_text="How many different people answer each question about a sentence. Use 1 if you work alone.",
    )
    sensitive = models.BooleanField(
        default=False, help_text="Highlights miss less, and more of them are wrong."
    )
    retrain_after = models.PositiveIntegerField(
        "Retrain by itself after this many new votes",
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(10**7)],
        help_text="With the last training's settings. Leave it empty to retrain only when you ask.",
    )
    is_demo = models.BooleanField(default=False)
    jobs = models.ManyToManyField(Job, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def lock(self) -> None:
        """Makes others who lock this project wait until the transaction ends."""
        Project.objects.select_for_update(no_key=True).get(id=self.id)


class Deletion(models.Model):
    """A project that is being deleted, or lately was. It has no members by then."""

    # No foreign keys: this row outlives the project, and must not keep an account from being erased.
    project_id = models.BigIntegerField(unique=True)
    user_id = models.BigIntegerField(help_text="The admin who asked for it.")
    job = models.OneToOneField(Job, models.CASCADE, related_name="+")

    class Meta:
        ordering = ["id"]


class Totals(models.Model):
    """A large project's last count. Derived, so it can always be made again."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    counted_at = models.DateTimeField()
    seconds = models.FloatField(help_text="How long the count took.")

    # How things stood as it began.
    documents = models.PositiveIntegerField()
    votes_per_sentence = models.PositiveSmallIntegerField()
    excluded_voters = models.JSONField()
    last_vote = models.BigIntegerField()
    last_decision = models.BigIntegerField()

    questions = models.BigIntegerField()
    questions_done = models.BigIntegerField()
    votes = models.BigIntegerField()
    highlighted = models.PositiveIntegerField()
    reviewed = models.PositiveIntegerField()


class Role(models.TextChoices):
    """What a member may do, from least to most. Each may do all that the ones before it may."""

    WORKER = "worker"
    REVIEWER = "reviewer"
    ADMIN = "admin"


def open_projects() -> models.QuerySet[Project]:
    """Those that the scheduler may work on. One that is being restored or deleted has no members."""
    return Project.objects.filter(models.Exists(Membership.objects.filter(project=models.OuterRef("id"))))


class Membership(models.Model):
    """A person's role in a project."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_role_per_project")]

    def has_role(self, role: str) -> bool:
        return Role.values.index(self.role) >= Role.values.index(role)

    @property
    def is_admin(self) -> bool:
        return self.has_role(Role.ADMIN)

    @property
    def can_review(self) -> bool:
        return self.has_role(Role.REVIEWER)


class Invitation(models.Model):
    """A link that lets one person join."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="invitations")
    role = models.CharField(max_length=10, choices=Role, default=Role.WORKER)
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    made_by = models.ForeignKey(
        User, models.CASCADE, null=True, related_name="invitations", help_text="Without one it is void."
    )

    class Meta:
        ordering = ["id"]


class Colour(models.TextChoices):
    """An element's highlight. Each has a class in static/css/elements.css that keeps text readable."""

    BLUE = "blue"
    AMBER = "amber"
    GREEN = "green"
    PURPLE = "purple"
    ROSE = "rose"
    TEAL = "teal"
    BROWN = "brown"
    SLATE = "slate"


class NotDeleted(models.Manager["Element"]):
    def get_queryset(self) -> models.QuerySet["Element"]:
        return super().get_queryset().filter(is_deleted=False)


class Element(models.Model):
    """A kind of thing to find in abstracts, defined by the question that workers answer."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="elements")
    key = models.CharField(max_length=60, help_text="Its name in files and models. It never changes.")
    name = models.CharField(max_length=60)
    colour = models.CharField(max_length=10, choices=Colour, default=Colour.PURPLE)
    question = models.CharField(max_length=200, help_text="Workers answer yes or no for each sentence.")
    ask = models.CharField(
        "The question that the marked words answer",
        max_length=200,
        blank=True,
        default="",
        help_text="A full, natural question works much better than “What is the …?”.",
    )
    seed_words = models.CharField(
        "Seed words (optional)",
        max_length=500,
        blank=True,
        default="",
        help_text="Words that its sentences often have, with commas between. They help the first guesses.",
    )
    instructions = models.TextField(blank=True, max_length=2000, help_text="Shown beside the question.")
    max_words = models.PositiveSmallIntegerField(
        "Longest span, in words",
        default=SpanLimits.max_words,
        validators=[MinValueValidator(1), MaxValueValidator(50)],
    )
    max_spans = models.PositiveSmallIntegerField(
        "Most spans in a sentence",
        default=SpanLimits.max_spans,
        validators=[MinValueValidator(1), MaxValueValidator(10)],
        help_text="These two limits bind the masked method alone.",
    )
    deletion = models.ForeignKey(
        Job, models.SET_NULL, null=True, related_name="+", help_text="The job that is deleting it."
    )
    is_deleted = models.BooleanField(
        default=False, help_text="Only this row is left, for the campaigns' record of answers to pay for."
    )

    objects = NotDeleted()

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["project", "key"], condition=models.Q(is_deleted=False), name="one_element_per_key"
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def seeds(self) -> list[str]:
        return [word for part in re.split("[,;]", self.seed_words) if (word := part.strip())]

    @property
    def initials(self) -> str:
        return "".join(word[0] for word in self.name.split()[:2]).upper()

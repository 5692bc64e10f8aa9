"""Voters, questions and their votes, and the snapshots of targets that the votes become."""

from django.db import models

from annotation.documents.corpus.models import Sentence
from annotation.projects.models import Element, Project
from reviewapp.accounts.models import User
from reviewapp.jobs.models import Job


class Voter(models.Model):
    """Whoever casts votes in a project: a member, a campaign's worker, or one named in an imported file."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="voters")
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    imported_name = models.CharField(max_length=255, default="")
    excluded = models.BooleanField(default=False)
    answers = models.PositiveIntegerField(
        null=True, help_text="How many votes a member has cast. None until they are next counted."
    )
    last_question = models.BigIntegerField(
        default=0, help_text="The id of the one that a member last voted on."
    )

    class Meta:
        indexes = [
            models.Index(fields=["project"], condition=models.Q(excluded=True), name="excluded_voters")
        ]
        constraints = [
            models.UniqueConstraint(fields=["project", "user"], name="one_voter_per_user"),
            models.UniqueConstraint(
                fields=["project", "imported_name"],
                condition=~models.Q(imported_name=""),
                name="one_voter_per_name",
            ),
        ]


class Ruling(models.TextChoices):
    """An admin's word on a question. It ends the asking, and overrides the votes."""

    YES = "yes"
    NO = "no"
    BROKEN = "broken", "Broken: it gets no target"


RULED_ANSWERS: dict[str, bool] = {Ruling.YES: True, Ruling.NO: False}


class Question(models.Model):
    """One element's question, asked of one sentence."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="questions", db_index=False)
    element = models.ForeignKey(Element, models.CASCADE, related_name="questions", db_index=False)
    sentence = models.ForeignKey(Sentence, models.CASCADE, related_name="questions", db_index=False)
    slots_filled = models.PositiveIntegerField(default=0)
    ruling = models.CharField(max_length=6, choices=Ruling, blank=True, default="")

    class Meta:
        indexes = [
            models.Index(fields=["project", "-slots_filled", "id"], name="next_question"),
            models.Index(fields=["element", "-slots_filled", "id"], name="next_question_of_element"),
            models.Index(fields=["element", "id"], condition=~models.Q(ruling=""), name="ruled_questions"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["sentence", "element"], name="one_question_per_element")
        ]


class Lease(models.Model):
    """Keeps a slot for the voter whose browser has the question."""

    voter = models.ForeignKey(Voter, models.CASCADE, related_name="leases")
    question = models.ForeignKey(Question, models.CASCADE, related_name="leases")
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["voter", "question"], name="one_lease_per_voter")]


class Answer(models.TextChoices):
    YES = "yes"
    NO = "no"
    UNSURE = "unsure"


# As files and `inference` write them.
ANSWER_VALUES: dict[str, int | None] = {Answer.YES: 1, Answer.NO: 0, Answer.UNSURE: None}


class Vote(models.Model):
    """One voter's answer to one question."""

    question = models.ForeignKey(Question, models.CASCADE, related_name="votes", db_index=False)
    voter = models.ForeignKey(Voter, models.RESTRICT, related_name="votes")
    answer = models.CharField(max_length=6, choices=Answer)
    # None for a vote that is withheld, or came after the slots were filled. It stays out of the targets.
    slot = models.PositiveIntegerField(null=True)
    withheld = models.BooleanField(default=False, help_text="For as long as its voter is excluded.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["question", "voter"], name="one_vote_per_voter"),
            models.UniqueConstraint(fields=["question", "slot"], name="one_vote_per_slot"),
        ]

    @property
    def counted(self) -> bool:
        return self.slot is not None


class GoldCount(models.Model):
    """How often a voter gave one answer to gold with one true answer. Campaigns keep it up to date."""

    voter = models.ForeignKey(Voter, models.CASCADE, related_name="+")
    element = models.ForeignKey(Element, models.CASCADE, related_name="gold_counts")
    is_yes = models.BooleanField()
    said_yes = models.BooleanField()
    count = models.PositiveIntegerField()


class Snapshot(models.Model):
    """The targets as they were at one moment. Once its job is done, they never change."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="snapshots")
    number = models.PositiveIntegerField()
    job = models.OneToOneField(Job, models.PROTECT, related_name="+")
    votes = models.PositiveIntegerField(default=0)
    outdated = models.BooleanField(default=False, help_text="A ruling or an exclusion has changed since.")
    counts = models.JSONField(
        default=dict, help_text="By element: labelled sentences, each scheme's yeses, and disputed sentences."
    )

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="one_snapshot_per_number")]


class Target(models.Model):
    """What the votes on one question came to in one snapshot, by each scheme."""

    snapshot = models.ForeignKey(Snapshot, models.CASCADE, related_name="targets", db_index=False)
    question = models.ForeignKey(Question, models.CASCADE, related_name="+")
    yes = models.PositiveIntegerField()
    no = models.PositiveIntegerField()
    probability = models.FloatField(help_text="The probability of yes, from which agg follows.")
    ruled = models.BooleanField(default=False, help_text="An admin's ruling decided all three.")
    agg = models.BooleanField()
    major = models.BooleanField()
    minor = models.BooleanField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["snapshot", "question"], name="one_target_per_question")
        ]

"""Campaigns and their items, known answers, workers, tasks and payouts."""

import hashlib
from decimal import ROUND_DOWN, ROUND_UP, Decimal

from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.utils.crypto import get_random_string

from annotation.documents.corpus.models import Document
from annotation.pico.crowd.models import Question, Voter
from annotation.projects.models import Element, Project
from reviewapp.jobs.models import Job

CONSENT = (
    "You will read sentences from summaries of medical trials, and answer a yes or no question about each. "
    "Some describe illness or death.\n\n"
    "We keep your answers, how long each took and, if you came from Prolific, the ids that it sends. A "
    "cookie remembers where you stopped. The answers train software that helps to review research, and may "
    "be shared without your ids.\n\n"
    "Some sentences are checks whose answer we know. If you miss many, or answer too fast to have read, your "
    "work is paused, and the organiser decides on its pay. Taking part is your choice, and you may stop at "
    "any time."
)
PENNY = Decimal("0.01")
PAUSED_BY_ADMIN = "Paused by an admin."
CODE = RegexValidator(r"\A[A-Za-z0-9_-]+\Z", "Use letters and digits alone: the code, not the whole link.")


def new_code() -> str:
    """A random code, without the characters that are mistaken for each other."""
    return get_random_string(8, "ABCDEFGHJKMNPQRSTUVWXYZ23456789")


def to_the_penny(amount: Decimal) -> Decimal:
    """Rounds up, in the worker's favour."""
    return amount.quantize(PENNY, ROUND_UP)


class State(models.TextChoices):
    DRAFT = "draft"
    OPEN = "open"
    PAUSED = "paused"
    CLOSED = "closed"


class Currency(models.TextChoices):
    GBP = "GBP", "£"
    USD = "USD", "$"
    EUR = "EUR", "€"


class Campaign(models.Model):
    """A call for workers to vote on some of a project's questions, with its terms and its running totals."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="campaigns")
    name = models.CharField(max_length=120)
    state = models.CharField(max_length=6, choices=State, default=State.DRAFT)
    elements = models.ManyToManyField(Element, related_name="+")
    documents = models.ManyToManyField(Document, related_name="+")

    votes_per_sentence = models.PositiveSmallIntegerField(
        default=7,
        validators=[MinValueValidator(1), MaxValueValidator(25)],
        help_text="The most that one gets, counting any that it already has.",
    )
    stop_early = models.BooleanField(
        "Stop asking once the answer is sure",
        default=True,
        help_text="Doubtful sentences get the votes that this saves. Train on agg: major and minor depend on "
        "how many votes a sentence has.",
    )
    cap = models.PositiveSmallIntegerField(
        "Answers per worker",
        default=200,
        validators=[MinValueValidator(1), MaxValueValidator(5000)],
        help_text="A worker gets the completion code after this many.",
    )
    currency = models.CharField(max_length=3, choices=Currency, default=Currency.GBP)
    pay_per_answer = models.DecimalField(
        max_digits=7,
        decimal_places=4,
        default=Decimal(0),
        validators=[MinValueValidator(0)],
        help_text="Such as 0.02, or 0 for volunteers. Each worker keeps the rate at which they joined.",
    )
    budget = models.DecimalField(
        max_digits=10,
        decimal_places=2,
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
        help_text="The most that the answers may cost, with the fee. A paid campaign needs one.",
    )
    fee_percent = models.PositiveSmallIntegerField(
        "Platform's fee, in percent",
        default=34,
        validators=[MaxValueValidator(200)],
        help_text="What it adds to the workers' pay, with any tax. Prolific adds about a third, and more for "
        "companies. Use 0 if you pay workers yourself.",
    )

    consent = models.TextField("Consent text", default=CONSENT, max_length=20_000)
    pass_mark = models.PositiveSmallIntegerField(
        "Pass mark, in percent",
        default=80,
        validators=[MaxValueValidator(100)],
        help_text="For the qualification test. Guessing scores 50.",
    )
    min_seconds = models.FloatField(
        "Least seconds per answer",
        default=0.8,
        validators=[MinValueValidator(0), MaxValueValidator(60)],
        help_text="A worker who is usually faster is paused. 0 turns this off.",
    )
    completion_code = models.CharField(max_length=40, default=new_code, validators=[CODE])
    screen_out_code = models.CharField(
        "Screen-out code",
        max_length=40,
        default=new_code,
        validators=[CODE],
        help_text="For those who fail the test twice. Prolific needs both codes.",
    )
    # Not hashed: it is made to be posted in public, and the admin needs to see it again.
    link_secret = models.CharField(max_length=64, default="")

    paid_answers = models.PositiveIntegerField(default=0)
    spent = models.DecimalField(
        max_digits=15, decimal_places=4, default=Decimal(0), help_text="The sum of its workers' earnings."
    )
    promised = models.DecimalField(
        max_digits=15,
        decimal_places=4,
        default=Decimal(0),
        help_text="What `spent` would be if every assigned task were answered.",
    )
    predates_ledger = models.BooleanField(
        default=False, help_text="Workers earned in it before payouts were recorded, and may have been paid."
    )
    closed_at = models.DateTimeField(null=True)
    ready = models.BooleanField(default=False, help_text="Its sentences are prepared, so it can open.")
    stale = models.BooleanField(default=True, help_text="Something has changed since the last assessment.")
    last_vote_seen = models.BigIntegerField(default=0, help_text="The newest id at the last assessment.")
    assessment = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["-id"]

    @property
    def terms(self) -> str:
        """A digest of what the consent page says, to tell whether it has changed under a reader."""
        said = [f"{self.pay_per_answer:.4f}", self.currency, self.cap, self.consent]
        return hashlib.sha256(ascii(said).encode()).hexdigest()

    @property
    def is_paid(self) -> bool:
        return bool(self.pay_per_answer or self.promised)

    def with_fee(self, pay: Decimal) -> Decimal:
        return to_the_penny(pay * (100 + self.fee_percent) / 100)

    @property
    def cost(self) -> Decimal:
        return self.with_fee(self.spent)

    @property
    def set_aside(self) -> Decimal:
        """The pay that is promised for tasks and not yet earned, with the fee."""
        return self.with_fee(self.promised) - self.cost

    @property
    def pay_left(self) -> Decimal | None:
        """What can still be promised to workers. None where there is no budget."""
        if self.budget is None:
            return None
        return (self.budget * 100 / (100 + self.fee_percent)).quantize(PENNY, ROUND_DOWN) - self.promised

    @property
    def is_out_of_money(self) -> bool:
        return self.pay_left is not None and self.pay_left < self.pay_per_answer


class Item(models.Model):
    """A question's place in a campaign's order of asking, and its state under the stopping rule."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="items", db_index=False)
    question = models.ForeignKey(Question, models.CASCADE, related_name="items", db_index=False)
    # The question's own, repeated here for the indexes.
    element = models.ForeignKey(Element, models.CASCADE, related_name="+", db_index=False)
    document = models.ForeignKey(Document, models.CASCADE, related_name="+", db_index=False)
    # Lower goes first. Several abstracts share one, with their sentences mixed, so gold does not stand out.
    priority = models.PositiveIntegerField()
    # Within a priority, all get their first votes before any gets more, since neighbours may make one sure.
    vote_round = models.PositiveIntegerField(default=0)
    # A random number, which does the mixing.
    tie_break = models.PositiveIntegerField()
    done = models.BooleanField(default=False)
    contested_probability = models.FloatField(
        null=True, help_text="The probability of yes, while it is contested."
    )
    # Only a hint, so that an assignment can skip what others' batches hold. The leases are the truth.
    taken_until = models.DateTimeField(null=True, help_text="When the lease on its last slot runs out.")

    class Meta:
        indexes = [
            models.Index(
                fields=["campaign", "element", "priority", "vote_round", "tie_break"],
                condition=models.Q(done=False),
                name="next_item",
            ),
            models.Index(fields=["campaign", "element", "done"], name="items_done"),
            models.Index(fields=["document", "campaign", "element"], name="items_of_abstract"),
            models.Index(
                fields=["campaign", "question"],
                condition=models.Q(contested_probability__isnull=False),
                name="contested_items",
            ),
        ]
        constraints = [models.UniqueConstraint(fields=["question", "campaign"], name="one_item_per_question")]


class CrowdFit(models.Model):
    """The `CrowdModel` last fitted to an element's votes."""

    element = models.OneToOneField(Element, models.CASCADE, related_name="+")
    crowd_model = models.JSONField()
    fitted_at = models.DateTimeField(auto_now=True)


class Checkpoint(models.Model):
    """A point on the dashboard's plots."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="checkpoints")
    created_at = models.DateTimeField(auto_now_add=True)
    paid_answers = models.PositiveIntegerField()
    spent = models.DecimalField(max_digits=15, decimal_places=4)
    elements = models.JSONField(help_text="By key: sentences, those finished, and Krippendorff's alpha.")

    class Meta:
        ordering = ["id"]


class Use(models.TextChoices):
    """What a known answer is for."""

    GOLD = "gold"
    TEST = "test"
    PRACTICE = "practice"
    EXAMPLE = "example"


class KnownAnswer(models.Model):
    """A sentence that teaches or checks workers. It has one use, so a lesson never gives a check away."""

    element = models.ForeignKey(Element, models.CASCADE, related_name="known_answers", db_index=False)
    text = models.TextField()
    fingerprint = models.CharField(max_length=64)
    is_yes = models.BooleanField()
    use = models.CharField(max_length=8, choices=Use)
    explanation = models.TextField(default="")
    question = models.OneToOneField(
        Question,
        models.SET_NULL,
        null=True,
        related_name="known_answer",
        help_text="If it is in an abstract.",
    )

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["element", "fingerprint"], name="known_once")]


class WorkerStage(models.TextChoices):
    """How far a worker has come, from the instructions to labelling."""

    INSTRUCTIONS = "instructions"
    PRACTICE = "practice"
    TEST = "test"
    SECOND_TEST = "second-test", "Second test"
    LABELLING = "labelling"
    SCREENED_OUT = "screened-out", "Screened out"


class Worker(models.Model):
    """Someone who has consented to a campaign. It is not an account, and opens nothing else."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="workers")
    voter = models.ForeignKey(Voter, models.CASCADE, related_name="workers")
    code = models.CharField(max_length=8, default=new_code)
    prolific_id = models.CharField(max_length=64, default="")
    study_id = models.CharField(max_length=64, default="")
    session_id = models.CharField(max_length=64, default="")
    pay_per_answer = models.DecimalField(max_digits=7, decimal_places=4, help_text="As it was promised.")
    consented_at = models.DateTimeField(auto_now_add=True)
    stage = models.CharField(max_length=12, choices=WorkerStage, default=WorkerStage.INSTRUCTIONS)
    test_score = models.PositiveSmallIntegerField(null=True)
    paused_because = models.TextField(default="")
    judged_since = models.DateTimeField(auto_now_add=True, help_text="The checks ignore earlier answers.")

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(
                fields=["campaign", "voter"], condition=~models.Q(paused_because=""), name="paused_workers"
            )
        ]
        constraints = [
            models.UniqueConstraint(fields=["campaign", "code"], name="one_worker_per_code"),
            models.UniqueConstraint(fields=["campaign", "voter"], name="one_worker_per_voter"),
            models.UniqueConstraint(
                fields=["campaign", "prolific_id"],
                condition=~models.Q(prolific_id=""),
                name="one_worker_per_prolific_id",
            ),
        ]

    def pay_for(self, answers: int) -> Decimal:
        return to_the_penny(answers * self.pay_per_answer)

    @property
    def name(self) -> str:
        return self.prolific_id or f"W-{self.code}"

    @property
    def has_failed_checks(self) -> bool:
        """Whether they were paused for missing gold or for speed, and not by an admin.

        Their votes then stay out of the targets, and their pay waits for an admin's decision.
        """
        return self.paused_because not in ("", PAUSED_BY_ADMIN)

    @property
    def status(self) -> str:
        return "excluded" if self.voter.excluded else "paused" if self.paused_because else self.stage

    @property
    def barred_by(self) -> str:
        """Their own status or the campaign's state, if either keeps them from work."""
        if self.status in ("excluded", "paused", WorkerStage.SCREENED_OUT):
            return self.status
        return "" if self.campaign.state == State.OPEN else f"campaign-{self.campaign.state}"


class Reply(models.TextChoices):
    YES = "yes"
    NO = "no"
    UNSURE = "unsure"
    FLAG = "flag", "Flagged as broken"


class Task(models.Model):
    """One sentence assigned to one worker. Real ones and gold share this table, so ids tell nothing."""

    worker = models.ForeignKey(Worker, models.CASCADE, related_name="tasks", db_index=False)
    stage = models.CharField(max_length=12, choices=WorkerStage)
    element = models.ForeignKey(Element, models.CASCADE, related_name="+", db_index=False)
    question = models.ForeignKey(Question, models.CASCADE, null=True, related_name="tasks")
    known = models.ForeignKey(KnownAnswer, models.SET_NULL, null=True, related_name="tasks")
    assigned_at = models.DateTimeField(auto_now_add=True)
    # Until then it is in the worker's batch, and leases a slot for its vote.
    held_until = models.DateTimeField(null=True, db_index=True)

    reply = models.CharField(max_length=6, choices=Reply, default="")
    # The browser counts a task's answers and undos, so a repeat or a straggler is recognised.
    revision = models.PositiveIntegerField(default=0)
    seconds = models.FloatField(null=True)
    answered_at = models.DateTimeField(null=True)
    unsettled = models.BooleanField(default=False, help_text="The stopping rule has yet to see its answer.")

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(fields=["worker", "stage", "answered_at"], name="tasks_by_answer"),
            models.Index(fields=["question"], condition=models.Q(unsettled=True), name="unsettled_tasks"),
            models.Index(
                fields=["worker", "question"], condition=models.Q(reply="flag"), name="flagged_tasks"
            ),
        ]
        constraints = [
            models.UniqueConstraint(fields=["worker", "question"], name="one_task_per_question"),
            models.UniqueConstraint(fields=["worker", "known", "stage"], name="one_task_per_known_answer"),
        ]

    @property
    def text(self) -> str:
        """Its sentence. Empty for gold that has since been removed."""
        return self.question.sentence.text if self.question else self.known.text if self.known else ""


# For a query of tasks: those that have earned their pay.
PAID = models.Q(stage=WorkerStage.LABELLING) & ~models.Q(reply="")


class Payout(models.Model):
    """An entry in a campaign's ledger. What it lists is no longer owed."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="payouts")
    number = models.PositiveIntegerField()
    withheld = models.BooleanField(default=False, help_text="An admin has decided not to pay it.")
    is_downloaded = models.BooleanField(default=False, help_text="Until then its workers' ids must stay.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]


class Payment(models.Model):
    """One worker's amount in a payout."""

    payout = models.ForeignKey(Payout, models.CASCADE, related_name="payments", db_index=False)
    worker = models.ForeignKey(Worker, models.CASCADE, related_name="payments")
    amount = models.DecimalField(max_digits=12, decimal_places=2)
    through_prolific = models.BooleanField(help_text="It stays so when the worker's id is erased.")

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["payout", "worker"], name="one_payment_per_worker")]

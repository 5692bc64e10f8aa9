"""Trains a model by any method: the labelled sentences, whether they are enough, the settings and `train`."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from inference.errors import ModelError
from inference.spans.base import Facts, SpanModel
from inference.spans.evaluation import sentence_scores
from inference.spans.registry import DEFAULT_METHOD, method_named, method_of

if TYPE_CHECKING:
    from inference.encoders.fitting import TrainingCheckpoint

MIN_TRAIN_PER_CLASS = 5
MIN_DEV_PER_CLASS = 1
MAX_EPOCHS = 100
MAX_SEED = 2**31 - 1


@dataclass(frozen=True)
class Marks:
    """The spans that reviewers accepted (inside) and rejected (outside) for one element in a text."""

    inside: Sequence[tuple[int, int]] = ()
    outside: Sequence[tuple[int, int]] = ()
    # Only then is an unmarked word outside every span.
    complete: bool = False
    # Spans that are not the right words, though they may overlap those.
    misfits: Sequence[tuple[int, int]] = ()

    def within(self, start: int, end: int) -> "Marks":
        """The marks of a part of the text, with offsets from that part's start."""
        inside, outside, misfits = (
            [(left - start, right - start) for left, right in spans if left < end and start < right]
            for spans in (self.inside, self.outside, self.misfits)
        )
        return Marks(inside, outside, self.complete, misfits)

    def __bool__(self) -> bool:
        return bool(self.inside or self.outside or self.complete or self.misfits)


@dataclass(frozen=True)
class Example:
    """One sentence to learn from or score on. An element that nobody voted on is absent from `labels`."""

    text: str
    labels: dict[str, bool]
    marks: dict[str, Marks] = field(default_factory=dict)
    # The same for the sentences of one abstract, which come together and in order. None for a lone one.
    abstract: int | None = None

    def about(self, elements: Collection[str]) -> "Example":
        """The example with only these elements' labels and marks."""
        labels = {key: label for key, label in self.labels.items() if key in elements}
        marks = {key: marks for key, marks in self.marks.items() if key in elements and marks}
        return replace(self, labels=labels, marks=marks)

    def answer(self, element: str) -> bool | None:
        """Whether it mentions the element: by its marks if they tell, or else by its label."""
        marks = self.marks.get(element, Marks())
        return bool(marks.inside) if marks.inside or marks.complete else self.labels.get(element)


@dataclass(frozen=True)
class TrainingSettings:
    """What a user may choose about a training."""

    backbone: str
    # None suits the number to the amount of data.
    epochs: int | None = None
    seed: int = 0
    method: str = DEFAULT_METHOD
    # By element, the question that its marked words answer, for a method that `learns_from_wording`.
    asks: Mapping[str, str] = field(default_factory=dict)


class TrainingProgress:
    """Is told how a training is going, and ignores it. A subclass may raise to stop the training."""

    def check(self) -> None:
        """Called during long work that has nothing to report."""

    def say(self, message: str) -> None:
        pass

    def step(self, done: int, total: int, loss: float) -> None:
        pass


@dataclass(frozen=True)
class Parent:
    """The earlier model that a training starts from."""

    model: SpanModel
    # From its card: the elements that it, or a model before it, learnt from a corpus of span labels.
    knows_spans: Collection[str] = ()
    saw_span_labels: bool = False

    @classmethod
    def of(cls, model: SpanModel, card: Facts) -> "Parent":
        return cls(model, card["knows_spans"], card["saw_span_labels"])


@dataclass(frozen=True)
class Training:
    """Everything that a method's `fit` is given. The examples are about these elements only."""

    examples: Sequence[Example]
    dev_examples: Sequence[Example]
    elements: Sequence[str]
    settings: TrainingSettings
    progress: TrainingProgress
    parent: Parent | None
    # A method that ignores it starts again after an interruption.
    checkpoint: "TrainingCheckpoint | None"

    @property
    def knows_spans(self) -> list[str]:
        """The elements that the parent learnt from span labels."""
        return [key for key in self.elements if self.parent and key in self.parent.knows_spans]


@dataclass(frozen=True)
class Trained:
    model: SpanModel
    facts: Facts


def train(
    examples: Sequence[Example],
    dev_examples: Sequence[Example],
    elements: Sequence[str],
    settings: TrainingSettings,
    progress: TrainingProgress,
    parent: Parent | None = None,
    checkpoint: "TrainingCheckpoint | None" = None,
) -> Trained:
    """Trains a model by the settings' method, and scores it on the development sentences."""
    method = method_named(settings.method)
    if parent and (earlier := method_of(parent.model).name) not in method.starts_from:
        raise ModelError(f"The {method.name} method cannot start from a {earlier} model.")
    examples, dev_examples = ([one.about(elements) for one in given] for given in (examples, dev_examples))
    if not method.learns_from_wording:
        examples, dev_examples = _labelled(examples), _labelled(dev_examples)
    training = Training(examples, dev_examples, elements, settings, progress, parent, checkpoint)
    model, facts = method.model_class.fit(training)
    if dev_examples:
        progress.say("Scoring the development sentences")
    facts |= {
        "method": method.name,
        "backbone": settings.backbone,
        "seed": settings.seed,
        "knows_spans": training.knows_spans,
        "saw_span_labels": bool(
            facts.get("saw_span_labels")
            or facts.get("corrected_sentences")
            or (parent and parent.saw_span_labels)
        ),
        "train_sentences": len(_labelled(examples)),
        "dev_sentences": len(_labelled(dev_examples)),
        "dev_yeses": {key: count_labels(dev_examples, key)[True] for key in elements},
        "scores": sentence_scores(model, dev_examples),
    }
    return Trained(model, facts)


def _labelled(examples: Sequence[Example]) -> list[Example]:
    return [example for example in examples if example.labels or example.marks]


def count_labels(examples: Sequence[Example], element: str) -> Counter[bool]:
    """How many examples say yes to the element, and how many no."""
    return Counter(example.labels[element] for example in examples if element in example.labels)


def has_enough(examples: Sequence[Example], element: str) -> bool:
    counts = count_labels(examples, element)
    return min(counts[True], counts[False]) >= MIN_TRAIN_PER_CLASS


def what_is_missing(train: Counter[bool], dev: Counter[bool] | None) -> str:
    """What an element lacks to be learnt, such as "needs 3 more “yes” sentences for training", or ""."""
    if not (train.total() or (dev and dev.total())):
        return "has no labelled sentences"
    wants = [
        f"{short} more “{'yes' if label else 'no'}” sentence{'s' * (short > 1)} {purpose}"
        for counts, least, purpose in (
            (train, MIN_TRAIN_PER_CLASS, "for training"),
            (dev, MIN_DEV_PER_CLASS, "for development"),
        )
        if counts is not None
        for label in (True, False)
        if (short := least - counts[label]) > 0
    ]
    return f"needs {', '.join(wants)}" if wants else ""


def what_teaching_needs(answers: Sequence[bool | None]) -> str:
    """As `what_is_missing`, for the taught method. A sentence with no answer can stand in for a no."""
    if (short := MIN_TRAIN_PER_CLASS - answers.count(True)) > 0:
        return f"needs {short} more “yes” sentence{'s' * (short > 1)} or example{'s' * (short > 1)}"
    if (short := MIN_TRAIN_PER_CLASS - len(answers) + answers.count(True)) > 0:
        return f"needs {short} more “no” sentence{'s' * (short > 1)}"
    return ""


def default_ask(element: str) -> str:
    """The question for an element that was given none. A real one works much better."""
    return f"What is the {element}?"

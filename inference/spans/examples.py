"""Labelled sentences, and whether there are enough of them to learn from."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

MIN_TRAIN_PER_CLASS = 5
MIN_DEV_PER_CLASS = 1


@dataclass(frozen=True)
class Marks:
    """What people decided about one element in a text."""

    inside: Sequence[tuple[int, int]] = ()
    outside: Sequence[tuple[int, int]] = ()
    # Only then is an unmarked word outside every span.
    complete: bool = False

    def within(self, start: int, end: int) -> "Marks":
        """The same for a part of the text, with offsets from that part's start."""
        inside, outside = (
            [(left - start, right - start) for left, right in spans if left < end and start < right]
            for spans in (self.inside, self.outside)
        )
        return Marks(inside, outside, self.complete)

    def __bool__(self) -> bool:
        return bool(self.inside or self.outside or self.complete)


@dataclass(frozen=True)
class Example:
    """One sentence. An element that nobody voted on is absent from `labels`, never False."""

    text: str
    labels: dict[str, bool]
    marks: dict[str, Marks] = field(default_factory=dict)

    def about(self, elements: Collection[str]) -> "Example | None":
        """Without what it says of other elements. None if nothing is left."""
        labels = {key: label for key, label in self.labels.items() if key in elements}
        marks = {key: marks for key, marks in self.marks.items() if key in elements and marks}
        return Example(self.text, labels, marks) if labels or marks else None


def count_labels(examples: Sequence[Example], element: str) -> Counter[bool]:
    return Counter(example.labels[element] for example in examples if element in example.labels)


def has_enough(train: Counter[bool]) -> bool:
    return min(train[True], train[False]) >= MIN_TRAIN_PER_CLASS


def what_is_missing(train: Counter[bool], dev: Counter[bool]) -> str:
    """Words such as "needs 3 more “yes” sentences for training", or "" when nothing is."""
    if not train.total() + dev.total():
        return "has no labelled sentences"
    wants = [
        f"{short} more “{'yes' if label else 'no'}” sentence{'s' * (short > 1)} {purpose}"
        for counts, least, purpose in (
            (train, MIN_TRAIN_PER_CLASS, "for training"),
            (dev, MIN_DEV_PER_CLASS, "for development"),
        )
        for label in (True, False)
        if (short := least - counts[label]) > 0
    ]
    return f"needs {', '.join(wants)}" if wants else ""

"""The sentences that the starter learns from: ebm-nlp's loose spans, and four-elements' tight ones."""

import random
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks import _corpora as corpora
from inference.spans.comparators import COMPARATOR, INTERVENTION
from inference.spans.starter_training import TightCorpus
from inference.spans.training import Example, Marks
from inference.text.segmentation import split_sentences

# The two corpora disagree about titles and methods, which the tight one has. So only this share of the
# crowd's sentences is kept from this first part of each abstract.
EARLY_SHARE, EARLY_PART = 0.35, 0.55
CALIBRATING_ABSTRACTS = 200

# The tight corpus has under 200 comparators. More are found by rule, among the crowd's interventions.
CONTROL = re.compile(
    r"\b(?:(?:an? )?(?:(?:matching|matched|identical) )?(?:placebos?|sham|saline|vehicle)"
    r"|(?:treatment|care)[- ]as[- ]usual(?: \(TAU\))?|TAU|standard[- ]of[- ]care|wait(?:ing)?[- ]?list"
    r"|no[- ](?:further |additional )?(?:treatment|intervention|therapy)"
    r"|(?:(?<=versus )|(?<=vs )|(?<=vs\. )|(?<=than )|(?<=compared with )|(?<=compared to ))"
    r"[\w-]+(?: [\w-]+)? alone"
    r"|(?P<usual>usual|standard|routine|conventional|traditional)"
    r"(?: (?!(?:and|or|with|to|of|in|for|versus|vs|plus|groups?|was|were|on|at|by|deviations?|errors?)\b)"
    r"[a-z][\w-]*){1,3})(?!\w|[- ]controlled)",
    re.IGNORECASE,
)
COMPARES = re.compile(r"\b(?:versus|vs|or|compar\w+|than|control|random\w+)\b")
# The rule may have missed a comparator in an intervention that has one of these.
MAY_BE_CONTROL = re.compile(
    r"\b(?:alone|only|controls?|standard|conventional|usual|routine|regular|no|without|traditional|observation)\b",
    re.IGNORECASE,
)


def crowd_records(data: Path) -> list[dict[str, Any]]:
    """ebm-nlp's training abstracts, without those that four-elements keeps for development."""
    held_out = {record["in_ebm_nlp"] for record in corpora.records(data, "four-elements/dev")}
    return [record for record in corpora.with_crowd_spans(data) if record["id"] not in held_out]


def loose_examples(records: Iterable[dict[str, Any]]) -> list[Example]:
    return [one for record in records for one in corpora.examples_of(record, voted=False, marked=True)]


def tight_corpus(data: Path) -> TightCorpus:
    tight, chance = corpora.records(data, "four-elements/train-spans"), random.Random(0)
    marked_twice = {record["in_ebm_nlp"] for record in tight}
    loose, further = [], []
    for record in (record for record in crowd_records(data) if record["id"] not in marked_twice):
        for number, example in enumerate(own := loose_examples([record])):
            marks = {COMPARATOR: _comparators_in(example)}
            if number >= EARLY_PART * len(own) or chance.random() < EARLY_SHARE:
                loose.append(replace(example, marks=example.marks | marks))
            # Placebo is learnt from the others.
            if marks[COMPARATOR].inside and "placebo" not in example.text.lower():
                further.append(replace(example, marks=marks))
    return TightCorpus(_tight_examples(tight), loose, further)


def calibrating_examples(data: Path) -> list[Example]:
    """Development sentences of both corpora."""
    loose = loose_examples(corpora.records(data, "ebm-nlp/dev")[:CALIBRATING_ABSTRACTS])
    return loose + _tight_examples(corpora.records(data, "four-elements/dev"))


def _tight_examples(records: Iterable[dict[str, Any]]) -> list[Example]:
    """With each comparator marked as an intervention as well, which is how a model has them."""
    examples = []
    for record in records:
        spans = record["spans"] | {INTERVENTION: record["spans"][INTERVENTION] + record["spans"][COMPARATOR]}
        for start, end in split_sentences(record["text"]):
            marks = {key: Marks(own, complete=True).within(start, end) for key, own in spans.items()}
            examples.append(Example(record["text"][start:end], {}, marks))
    return examples


def _comparators_in(example: Example) -> Marks:
    """Those that the rule finds, and the words that are surely none. It says nothing of the rest."""
    text, interventions = example.text, example.marks[INTERVENTION].inside
    found = list(CONTROL.finditer(text))
    inside = [
        one.span()
        for one in found
        if any(start < one.end() and one.start() < end for start, end in interventions)
        if not one["usual"] or COMPARES.search(text)
    ]
    unsure = [one.span() for one in found] + [
        (start, end)
        for start, end in interventions
        if MAY_BE_CONTROL.search(text, max(start, 0), end) or CONTROL.search(text, max(start, 0), end)
    ]
    words = (word.span() for word in re.finditer(r"\S+", text))
    return Marks(
        inside, [(a, b) for a, b in words if not any(start < b and a < end for start, end in unsure)]
    )

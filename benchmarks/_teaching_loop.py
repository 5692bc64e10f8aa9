"""Replays the Teach page's loop for one element, with a corpus's labels as the teacher."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

from annotation.commands.train import with_given_examples
from annotation.formats.elements import GivenElement
from benchmarks import _corpora as corpora
from inference.spans.evaluation import word_pairs
from inference.spans.registry import TAUGHT
from inference.spans.taught import TaughtModel
from inference.spans.training import Marks, Parent, TrainingProgress, TrainingSettings, train
from inference.teaching.choosing import Query, answers_before_retraining, choose


class Replay:
    """One teacher, who starts with the element's examples and flips this share of their answers."""

    def __init__(
        self,
        element: GivenElement,
        pool: Sequence[dict[str, Any]],
        starter: Parent,
        seed: int,
        noise: float = 0,
    ) -> None:
        self.element, self.starter, self.seed, self.noise = element, starter, seed, noise
        self.chance = random.Random(seed)
        self.truth = [
            replace(one, abstract=number)
            for number, record in enumerate(pool)
            for one in corpora.examples_of(record, voted=True, marked=True)
        ]
        unanswered = [replace(one, labels={}, marks={}) for one in self.truth]
        self.examples = with_given_examples(unanswered, element)

    def chosen(self, answers: int) -> TaughtModel:
        """The model after this many answers to the questions that the app would ask."""
        key, pool, given = self.element.key, len(self.truth), 0
        abstracts: dict[int | None, list[str]] = {}
        for one in self.truth:
            abstracts.setdefault(one.abstract, []).append(one.text)
        while given < answers:
            judged = self._trained().judge(abstracts.values(), key, lambda: None)
            count = min(answers_before_retraining(len(self.element.examples) + given), answers - given)
            for query in choose(self.examples[:pool], judged, key, count):
                self._answer(query)
            given += count
        return self._trained()

    def at_random(self, answers: int) -> TaughtModel:
        unanswered = [n for n, one in enumerate(self.examples) if one.answer(self.element.key) is None]
        for number in self.chance.sample(unanswered, answers):
            self._answer(Query(number, (), is_about_words=False))
        return self._trained()

    def _answer(self, query: Query) -> None:
        """One key: the teacher never fixes a span. Words are right only if they are exactly the true ones."""
        key, true, known = self.element.key, self.truth[query.sentence], self.examples[query.sentence]
        is_flipped = self.chance.random() < self.noise
        if query.is_about_words:
            pairs = word_pairs(true.text, query.spans, true.marks[key].inside)
            is_right = all(found == wanted for found, wanted in pairs) != is_flipped
            misfits = [*known.marks.get(key, Marks()).misfits, *query.spans]
            marks = Marks(query.spans, complete=True) if is_right else Marks(misfits=misfits)
            self.examples[query.sentence] = replace(known, marks={key: marks})
        else:
            self.examples[query.sentence] = replace(known, labels={key: true.labels[key] != is_flipped})

    def _trained(self) -> TaughtModel:
        key = self.element.key
        settings = TrainingSettings("", None, self.seed, TAUGHT, {key: self.element.ask})
        return cast(
            TaughtModel, train(self.examples, [], [key], settings, TrainingProgress(), self.starter).model
        )

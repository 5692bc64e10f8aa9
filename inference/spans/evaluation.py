"""Scores a model's answers for whole sentences against their labels."""

from collections.abc import Sequence
from functools import partial

from inference.encoders.encoder import ElementModel, explaining_lack_of_memory
from inference.metrics import Scores, precision_recall_f1
from inference.spans.examples import Example

SENTENCES_AT_ONCE = 1000


@explaining_lack_of_memory()
def sentence_scores(model: ElementModel, examples: Sequence[Example]) -> Scores:
    """For each of the model's elements that has labels."""
    model.eval()
    pairs: dict[str, list[tuple[bool, bool]]] = {element: [] for element in model.elements}
    labelled = [example for example in examples if not example.labels.keys().isdisjoint(pairs)]
    for start in range(0, len(labelled), SENTENCES_AT_ONCE):
        part = labelled[start : start + SENTENCES_AT_ONCE]
        answers = model.within_memory(partial(model.says_yes, [example.text for example in part]))
        for example, row in zip(part, answers, strict=True):
            for element, answer in zip(model.elements, row, strict=True):
                if element in example.labels:
                    pairs[element].append((answer, example.labels[element]))
    return {element: precision_recall_f1(own) for element, own in pairs.items() if own}

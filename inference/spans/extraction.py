"""Runs a model of either method over texts."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import cast

import torch
from torch import Tensor

from inference.encoders.encoder import ElementModel, explaining_lack_of_memory
from inference.spans import masked, one_pass
from inference.spans.classifier import SentenceClassifier
from inference.spans.piboso import LABELS
from inference.spans.settings import SpanLimits
from inference.spans.span import Span
from inference.spans.tagger import Tagger

# Enough for sentences of like length to fill each pass.
TEXTS_AT_ONCE = {"cpu": 32, "cuda": 256}


@dataclass(frozen=True)
class Text:
    text: str
    sentences: Sequence[tuple[int, int]]


@dataclass(frozen=True)
class Found:
    spans: dict[str, list[Span]]
    # For each element: 0 when the model is sure about every sentence, and 1 when each is a toss-up.
    doubt: dict[str, float]
    # For each sentence, each label's probability. Empty unless the model knows PIBOSO.
    piboso: list[dict[str, float]] = field(default_factory=list)


def texts_at_once(model: ElementModel) -> int:
    return TEXTS_AT_ONCE[model.device.type] if isinstance(model, Tagger) else 1


@torch.no_grad()
@explaining_lack_of_memory()
def extract(
    model: ElementModel,
    texts: Sequence[Text],
    limits: Mapping[str, SpanLimits],
    sensitive: bool = False,
    check: Callable[[], None] = lambda: None,
) -> list[Found]:
    """Spans for each element in `limits`, which bind the masked method alone. `check` may raise to stop."""
    model.widen_passes()
    if isinstance(model, Tagger):
        return model.within_memory(lambda: _tag(model, texts, list(limits), sensitive))
    classifier = cast(SentenceClassifier, model)

    def mask(text: Text) -> Found:
        spans = masked.find_spans(classifier, text.text, text.sentences, limits, sensitive, check)
        of_yes = classifier.probabilities([text.text[start:end] for start, end in text.sentences])
        return Found(spans, _doubt(model, list(of_yes)))

    return model.within_memory(lambda: [mask(text) for text in texts])


def _doubt(model: ElementModel, by_sentence: Sequence[Tensor]) -> dict[str, float]:
    """The mean entropy, in bits, of each sentence's probability of yes."""
    if not by_sentence:
        return dict.fromkeys(model.elements, 0.0)
    of_yes = torch.stack(list(by_sentence))
    bits = (torch.special.entr(of_yes) + torch.special.entr(1 - of_yes)).mean(0) / math.log(2)
    return dict(zip(model.elements, bits.tolist(), strict=True))


def _tag(tagger: Tagger, texts: Sequence[Text], elements: Sequence[str], sensitive: bool) -> list[Found]:
    sentences = tagger.split([text.text[start:end] for text in texts for start, end in text.sentences])
    probabilities, means = tagger.read(sentences)
    read = zip(sentences, probabilities, strict=True)
    results = []
    for text, vectors in zip(texts, means.split([len(text.sentences) for text in texts]), strict=True):
        own = list(islice(read, len(text.sentences)))
        likeliest_words = [by_word.amax(0) for _, by_word in own if len(by_word)]
        found = Found({element: [] for element in elements}, _doubt(tagger, likeliest_words))
        for (offset, _), (sentence, by_word) in zip(text.sentences, own, strict=True):
            words = [(offset + start, offset + end) for start, end in sentence.words]
            columns = dict(zip(tagger.elements, by_word.T.tolist(), strict=True))
            for element, spans in found.spans.items():
                spans += one_pass.spans_in(text.text, words, columns[element], sensitive)
        if tagger.piboso and text.sentences:
            rows = tagger.piboso(vectors).sigmoid().double().round(decimals=4).tolist()
            found.piboso.extend(dict(zip(LABELS, row, strict=True)) for row in rows)
        results.append(found)
    return results

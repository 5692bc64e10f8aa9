"""What a taught element's head reads: a vector for each word, and each sentence's place in its abstract."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Self

import torch
from more_itertools import flatten, split_into
from torch import Tensor

from inference.encoders.encoder import Encoder, Pass
from inference.encoders.inputs import TokenisedSentence
from inference.spans.question_answering import Worded

# Which layers are read, as shares of the encoder's depth. The last knows only its own task.
DEPTHS = (1 / 6, 3 / 6, 5 / 6)

_remembered: ContextVar[dict[tuple[str, str], "EncodedSentence"] | None] = ContextVar("encoded", default=None)


@dataclass(frozen=True)
class EncodedSentence(Worded):
    """A sentence with a vector for each word."""

    vectors: Tensor
    # Each dimension's mean over the words, and then its maximum.
    pooled: Tensor


@dataclass(frozen=True)
class PlacedSentence(EncodedSentence):
    """A sentence with its place in its abstract."""

    number: int
    # 1 for a lone sentence, whose place says nothing.
    among: int
    # For each word: whether the title has it, whether an earlier sentence does, and the log of how many do.
    repeats: Tensor

    def alone(self) -> Self:
        return replace(self, number=0, among=1, repeats=torch.zeros_like(self.repeats))


@contextmanager
def remembering() -> Iterator[None]:
    """Encodes no sentence twice, for a caller that trains on some abstracts and then judges them."""
    token = _remembered.set({})
    try:
        yield
    finally:
        _remembered.reset(token)


def dimensions_of(base: Encoder) -> int:
    return len(DEPTHS) * base.encoder.config.hidden_size


@torch.no_grad()
def encode(base: Encoder, abstracts: Sequence[Sequence[str]]) -> list[PlacedSentence]:
    """All of the abstracts' sentences, in order."""
    known = {} if (remembered := _remembered.get()) is None else remembered
    new = [text for text in dict.fromkeys(flatten(abstracts)) if (base.identity, text) not in known]
    tokenised = base.split(new)
    known |= {(base.identity, one.text): one for one in by_word(base, new, tokenised, run(base, tokenised))}
    return in_abstracts([known[base.identity, text] for text in flatten(abstracts)], abstracts)


def run(base: Encoder, sentences: Sequence[TokenisedSentence]) -> list[Pass]:
    layers = [round(base.encoder.config.num_hidden_layers * share) for share in DEPTHS]
    return base.within_memory(lambda: list(base.passes_over(sentences, layers)))


def by_word(
    base: Encoder, texts: Sequence[str], tokenised: Sequence[TokenisedSentence], encoded: Sequence[Pass]
) -> list[EncodedSentence]:
    """Gives each word the mean of its pieces' vectors, in half precision to save memory."""
    sizes = [len(sentence.words) for sentence in tokenised]
    sums = torch.zeros(sum(sizes), dimensions_of(base), device=base.device)
    counts = torch.zeros(sum(sizes), 1, device=base.device)
    for one in encoded:
        sums.index_add_(0, one.words, one.inner)
        counts.index_add_(0, one.words, torch.ones_like(one.inner[:, :1]))
    means = (sums / counts).cpu().split(sizes)
    return [
        EncodedSentence(text, sentence.words, vectors.half(), _pooled(vectors))
        for text, sentence, vectors in zip(texts, tokenised, means, strict=True)
    ]


def in_abstracts(
    sentences: Sequence[EncodedSentence], abstracts: Sequence[Sequence[str]]
) -> list[PlacedSentence]:
    return list(flatten(map(_placed, split_into(sentences, map(len, abstracts)))))


def _placed(abstract: Sequence[EncodedSentence]) -> Iterator[PlacedSentence]:
    words = [[one.text[start:end].casefold() for start, end in one.words] for one in abstract]
    counts = Counter(word for own in words for word in set(own))
    title: set[str] = set()
    earlier: set[str] = set()
    for number, (sentence, own) in enumerate(zip(abstract, words, strict=True)):
        repeats = torch.tensor([(w in title, w in earlier, math.log(counts[w])) for w in own]).view(-1, 3)
        yield PlacedSentence(**vars(sentence), number=number, among=len(abstract), repeats=repeats)
        earlier.update(own)
        title = title if number else set(own)


def _pooled(vectors: Tensor) -> Tensor:
    if not len(vectors):
        return torch.zeros(2 * vectors.shape[1]).half()
    return torch.cat([vectors.mean(0), vectors.amax(0)]).half()

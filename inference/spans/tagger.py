"""The one-pass model: for each word and element, the probability that the word is inside a span."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor

from inference.encoders.batches import passes
from inference.encoders.encoder import ElementModel
from inference.encoders.windows import Worded, split_into_windows
from inference.spans.one_pass import THRESHOLD
from inference.spans.piboso import PibosoHead


class Tagger(ElementModel):
    method = "one-pass"
    outputs_per_element = 1

    def __init__(self, encoder: Any, tokenizer: Any, elements: Sequence[str]) -> None:
        super().__init__(encoder, tokenizer, elements)
        self.piboso: PibosoHead | None = None

    def add_piboso(self) -> PibosoHead:
        self.piboso = PibosoHead(self.heads.in_features).to(self.device)
        return self.piboso

    def split(self, sentences: Sequence[str]) -> list[Worded]:
        return [split_into_windows(sentence, self.tokenizer, self.max_pieces) for sentence in sentences]

    def forward(self, sentences: Sequence[Worded]) -> tuple[list[Tensor], Tensor]:
        """Each sentence's logits by word and element, and each sentence's mean vector."""
        sizes = [len(sentence.words) for sentence in sentences]
        logits = torch.zeros(sum(sizes), len(self.elements), device=self.device)
        pieces_in_word = torch.zeros(sum(sizes), 1, device=self.device)
        means = torch.zeros(len(sentences), self.heads.in_features, device=self.device)
        pieces_in_sentence = torch.zeros(len(sentences), 1, device=self.device)
        for vectors, words, owners in self._piece_vectors(sentences):
            ones = torch.ones_like(vectors[:, :1])
            logits.index_add_(0, words, self.heads(vectors))
            pieces_in_word.index_add_(0, words, ones)
            means.index_add_(0, owners, vectors)
            pieces_in_sentence.index_add_(0, owners, ones)
        return list((logits / pieces_in_word).split(sizes)), means / pieces_in_sentence.clamp(min=1)

    @torch.no_grad()
    def read(self, sentences: Sequence[Worded]) -> tuple[list[Tensor], Tensor]:
        """As `forward`, but probabilities, and on the CPU."""
        logits, means = self(sentences)
        joined = torch.cat(logits).sigmoid().cpu() if logits else torch.empty(0)
        return list(joined.split([len(own) for own in logits])), means

    def says_yes(self, sentences: Sequence[str]) -> list[list[bool]]:
        return [(own >= THRESHOLD).any(0).tolist() for own in self.read(self.split(sentences))[0]]

    def copy_for(self, elements: Sequence[str]) -> "Tagger":
        """To train further. PIBOSO stays behind, since its head would not follow a changing encoder."""
        copy = Tagger(deepcopy(self.encoder), self.tokenizer, elements)
        with torch.no_grad():
            for row, element in enumerate(elements):
                if element in self.elements:
                    own = self.elements.index(element)
                    copy.heads.weight[row], copy.heads.bias[row] = (
                        self.heads.weight[own],
                        self.heads.bias[own],
                    )
        return copy

    def _piece_vectors(self, sentences: Sequence[Worded]) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """Pass by pass: the pieces' vectors, their words' numbers among all words, and their sentences."""
        pieces, words, owners, first_word = [], [], [], 0
        for number, sentence in enumerate(sentences):
            for window in sentence.windows:
                pieces.append(window.pieces)
                words.append([first_word + word for word in window.piece_words[1:-1]])
                owners.append([number] * len(words[-1]))
            first_word += len(sentence.words)
        for group in passes(pieces, self.pieces_per_pass):
            padded, attention = self.padded([pieces[n] for n in group])
            # Without [CLS], [SEP] and padding.
            vectors = self.vectors(padded, attention)[:, 1:-1][attention[:, 2:].bool()]
            yield (
                vectors,
                torch.tensor([word for n in group for word in words[n]], device=self.device),
                torch.tensor([owner for n in group for owner in owners[n]], device=self.device),
            )

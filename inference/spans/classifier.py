"""Sent2Span's sentence classifier: a yes/no head on the encoder's raw [CLS] vector for each element."""

from collections.abc import Sequence

import torch
from torch import Tensor

from inference.encoders.batches import passes
from inference.encoders.encoder import ElementModel

NO, YES = 0, 1


class SentenceClassifier(ElementModel):
    method = "masked"
    outputs_per_element = 2

    def forward(self, pieces: Tensor, attention: Tensor | None = None) -> Tensor:
        """Logits by sentence, element and answer."""
        return self.heads(self.vectors(pieces, attention)[:, 0]).unflatten(-1, (-1, 2))

    def encode(self, sentences: Sequence[str]) -> list[list[int]]:
        return self.tokenizer(list(sentences), truncation=True, max_length=self.max_pieces)["input_ids"]

    @torch.no_grad()
    def probabilities(self, sentences: Sequence[str]) -> Tensor:
        """Of yes, by sentence and element."""
        encoded = self.encode(sentences) if sentences else []
        of_yes = torch.zeros(len(encoded), len(self.elements))
        for numbers in passes(encoded, self.pieces_per_pass):
            of_yes[numbers] = self(*self.padded([encoded[n] for n in numbers])).softmax(-1)[..., YES].cpu()
        return of_yes

    def says_yes(self, sentences: Sequence[str]) -> list[list[bool]]:
        return (self.probabilities(sentences) > 0.5).tolist()

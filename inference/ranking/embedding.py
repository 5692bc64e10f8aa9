"""A vector for each text, for ranking: the mean of a sentence encoder's last layer."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray

from inference.encoders.backbones import load_backbone
from inference.encoders.encoder import Encoder, explaining_lack_of_memory
from inference.encoders.inputs import passes

# What all-MiniLM-L6-v2 was made for.
MOST_PIECES = 256


class Embedder(Encoder):
    """A backbone that is used only for its vectors."""

    def __init__(self, backbone: str) -> None:
        with explaining_lack_of_memory():
            super().__init__(*load_backbone(backbone))
        self.eval()

    @torch.no_grad()
    @explaining_lack_of_memory()
    def embed(self, texts: Sequence[str]) -> NDArray[np.float16]:
        """A row of length 1 for each text."""
        most = min(MOST_PIECES, self.max_pieces)
        sequences = self.tokenizer(list(texts), truncation=True, max_length=most)["input_ids"]
        return self.within_memory(lambda: self._pooled(sequences))

    def _pooled(self, sequences: Sequence[Sequence[int]]) -> NDArray[np.float16]:
        rows = np.empty((len(sequences), self.encoder.config.hidden_size), np.float16)
        for numbers in passes(sequences, self.pieces_per_pass):
            pieces, attention = self.padded([sequences[number] for number in numbers])
            sums = (self.vectors(pieces, attention) * attention[..., None]).sum(1)
            rows[numbers] = torch.nn.functional.normalize(sums).cpu().numpy()
        return rows


# A job worker keeps one loaded, for ranking and for first guesses.
load_embedder = lru_cache(1)(Embedder)

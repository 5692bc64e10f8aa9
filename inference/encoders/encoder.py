"""What both methods' models are built on: a pretrained encoder, and batches that fit its device."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, TypeVar

import torch
import transformers  # Whole, since each class takes seconds to load, and the light worker needs none.
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from inference.encoders.device import best_device, has_fast_bf16
from inference.errors import ModelError

Result = TypeVar("Result")

MAX_PIECES = 512
PIECES_PER_PASS = {"cpu": 2048, "cuda": 32768}

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


class ElementModel(nn.Module):
    """One encoder, with a linear head for each element."""

    method: ClassVar[str]
    outputs_per_element: ClassVar[int]

    def __init__(self, encoder: Any, tokenizer: Any, elements: Sequence[str]) -> None:
        super().__init__()
        self.encoder = encoder
        self.tokenizer = tokenizer
        self.elements = list(elements)
        self.heads = nn.Linear(encoder.config.hidden_size, self.outputs_per_element * len(elements))
        self.max_pieces: int = min(
            MAX_PIECES, tokenizer.model_max_length, encoder.config.max_position_embeddings
        )
        self.device = best_device()
        self.bf16 = has_fast_bf16(self.device)
        self.pieces_per_pass = PIECES_PER_PASS[self.device.type]
        if self.device.type == "cpu":
            # At the length of a sentence, plain attention beats the fused kernel on a CPU.
            encoder.set_attn_implementation("eager")
        self.to(self.device)

    def says_yes(self, sentences: Sequence[str]) -> list[list[bool]]:
        """For each sentence and element, whether the sentence mentions it."""
        raise NotImplementedError

    def vectors(self, pieces: Tensor, attention: Tensor | None = None) -> Tensor:
        """In full precision, since masked spans are scored by small differences of logits."""
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16):
            return self.encoder(input_ids=pieces, attention_mask=attention).last_hidden_state.float()

    def padded(self, sequences: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
        """Pieces and their attention mask."""
        pieces = pad_sequence([torch.tensor(sequence) for sequence in sequences], True, -1).to(self.device)
        return pieces.where(pieces >= 0, self.tokenizer.pad_token_id), (pieces >= 0).long()

    def within_memory(self, work: Callable[[], Result]) -> Result:
        """Does the work again in smaller passes for as long as the GPU's memory runs out."""
        while True:
            try:
                return work()
            except torch.OutOfMemoryError:
                if self.pieces_per_pass <= self.max_pieces:
                    raise
            self.pieces_per_pass //= 2
            self.zero_grad()
            torch.cuda.empty_cache()

    def widen_passes(self) -> None:
        """Undoes one halving, since a loaded model can outlast a shortage of memory."""
        self.pieces_per_pass = min(2 * self.pieces_per_pass, PIECES_PER_PASS[self.device.type])


@contextmanager
def explaining_lack_of_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise ModelError(
            "The GPU has too little free memory for this model. Free some, or choose a smaller backbone."
        ) from error


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]

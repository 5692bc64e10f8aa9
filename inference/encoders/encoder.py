"""Runs a pretrained encoder on the best device, in the best precision, and within that device's memory."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import torch
import transformers  # Whole, since each class takes seconds to load, and the light queue needs none.
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from inference.encoders.backbones import fingerprint
from inference.encoders.inputs import TokenisedSentence, passes, split_into_windows
from inference.errors import ModelError

Result = TypeVar("Result")

MAX_PIECES = 512
PIECES_PER_PASS = {"cpu": 2048, "cuda": 32768}

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()
# On a CPU, bf16 keeps a kernel and its buffers for each of the last 1,024 shapes that it met. Sentences
# come in every length, so that grows to gigabytes and saves no time.
for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(cache, "32")


class Pass(NamedTuple):
    """The word pieces that went through the encoder together, without [CLS], [SEP] and padding."""

    # The last layer's.
    vectors: Tensor
    # Those of the inner layers that were asked for, side by side.
    inner: Tensor
    # Each piece's word, numbered through all of the sentences, and its sentence.
    words: Tensor
    sentences: Tensor


class Encoder(nn.Module):
    """A backbone and its tokenizer on the best device. A subclass decides what to do with the vectors."""

    def __init__(self, encoder: Any, tokenizer: Any) -> None:
        super().__init__()
        self.encoder = encoder
        self.tokenizer = tokenizer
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

    def vectors(self, pieces: Tensor, attention: Tensor | None = None) -> Tensor:
        """Each piece's vector. It is fp32, since masked spans are scored by small differences of logits."""
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16):
            return self.encoder(input_ids=pieces, attention_mask=attention).last_hidden_state.float()

    @cached_property
    def identity(self) -> str:
        """The same for two encoders that give the same vectors. Ask only once the weights are final."""
        return fingerprint(self.encoder, self.tokenizer)

    def split(self, sentences: Sequence[str]) -> list[TokenisedSentence]:
        return [split_into_windows(sentence, self.tokenizer, self.max_pieces) for sentence in sentences]

    def passes_over(
        self, sentences: Sequence[TokenisedSentence], inner: Sequence[int] = ()
    ) -> Iterator[Pass]:
        """Encodes sentences, those of like length together. Layer 0 is the embeddings."""
        pieces, words, owners, first_word = [], [], [], 0
        for number, sentence in enumerate(sentences):
            for window in sentence.windows:
                pieces.append(window.pieces)
                words.append([first_word + word for word in window.piece_words[1:-1]])
                owners.append([number] * len(words[-1]))
            first_word += len(sentence.words)
        for group in passes(pieces, self.pieces_per_pass):
            padded, attention = self.padded([pieces[n] for n in group])
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16):
                output = self.encoder(
                    input_ids=padded, attention_mask=attention, output_hidden_states=bool(inner)
                )
            layers = [output.last_hidden_state, *(output.hidden_states[layer] for layer in inner)]
            last, *others = (layer.float()[:, 1:-1][attention[:, 2:].bool()] for layer in layers)
            yield Pass(
                last,
                torch.cat(others, 1) if others else last[:, :0],
                torch.tensor([word for n in group for word in words[n]], device=self.device),
                torch.tensor([owner for n in group for owner in owners[n]], device=self.device),
            )

    def padded(self, sequences: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
        """The sequences as one padded tensor, and its attention mask."""
        pieces = pad_sequence([torch.tensor(sequence) for sequence in sequences], True, -1).to(self.device)
        return pieces.where(pieces >= 0, self.tokenizer.pad_token_id), (pieces >= 0).long()

    def within_memory(self, work: Callable[[], Result]) -> Result:
        """Does the work, and repeats it in smaller passes for as long as the GPU's memory runs out."""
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
        """Undoes one halving of the passes, since a loaded model can outlast a shortage of memory."""
        self.pieces_per_pass = min(2 * self.pieces_per_pass, PIECES_PER_PASS[self.device.type])


@contextmanager
def explaining_lack_of_memory() -> Iterator[None]:
    """Turns a full GPU into an error that says what to do."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise ModelError(
            "The GPU has too little free memory for this model. Free some, or choose a smaller backbone."
        ) from error


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_fast_bf16(device: torch.device) -> bool:
    """Whether the hardware supports bf16. Emulated bf16 is far slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def describe(device: torch.device) -> str:
    """The device and its precision in words, such as "CPU, fp32"."""
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"
    return f"{name}, {'bf16' if has_fast_bf16(device) else 'fp32'}"

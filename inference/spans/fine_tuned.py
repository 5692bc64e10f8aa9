"""What the methods that fine-tune an encoder share: a head for each element, the files and the memory."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self, cast

import torch
from more_itertools import sliced
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from inference.encoders.backbones import fingerprint, load_backbone, load_pretrained
from inference.encoders.encoder import Encoder, describe, explaining_lack_of_memory
from inference.encoders.fitting import TrainingCheckpoint
from inference.errors import ModelError
from inference.spans.base import Check, Facts, FoundSpans, Limits, SpanModel, SplitText
from inference.spans.model_folder import DIFFERENCES, HEADS
from inference.spans.training import Training

SENTENCES_AT_ONCE = 1000
# A weight's difference from the backbone is stored in one byte, as up to this many steps of its row's scale.
LEVELS = 127
SCALE = ".scale"


class FineTunedModel(Encoder, SpanModel):
    """One encoder, with a linear head for each element. A subclass writes the three abstract methods."""

    outputs_per_element: ClassVar[int]

    def __init__(self, encoder: Any, tokenizer: Any, elements: Sequence[str]) -> None:
        super().__init__(encoder, tokenizer)
        self.elements = list(elements)
        outputs = self.outputs_per_element * len(elements)
        self.heads = nn.Linear(encoder.config.hidden_size, outputs).to(self.device)
        # For one that was loaded from differences: their file, and the hash of the backbone that they fit.
        self.differences: tuple[bytes, str | None] | None = None

    @abstractmethod
    def _learn(self, training: Training, checkpoint: TrainingCheckpoint) -> Facts:
        """Trains this model in place."""

    @abstractmethod
    def _classify(self, sentences: Sequence[str]) -> list[list[bool]]:
        """As `classify`, which calls it again with smaller passes if the memory runs out."""

    @abstractmethod
    def _find_spans(
        self, texts: Sequence[SplitText], limits: Limits, sensitive: bool, check: Check
    ) -> list[FoundSpans]:
        """As `find_spans`, which calls it again with smaller passes if the memory runs out."""

    @classmethod
    @explaining_lack_of_memory()
    def fit(cls, training: Training) -> tuple[Self, Facts]:
        torch.manual_seed(training.settings.seed)
        training.progress.say(f"Loading {training.settings.backbone}")
        if training.parent:
            model = cls.copy_of(cast(FineTunedModel, training.parent.model), training.elements)
        else:
            model = cls(*load_backbone(training.settings.backbone), training.elements)
        device = describe(model.device)
        training.progress.say(f"Training on {len(training.examples):,} sentences ({device})")
        facts = model._learn(training, training.checkpoint or TrainingCheckpoint())
        return model.eval(), facts | {"device": device}

    @classmethod
    def copy_of(cls, parent: "FineTunedModel", elements: Sequence[str]) -> Self:
        """A model to train further: the parent's encoder, and its heads if it is of the same method.

        A PIBOSO head stays behind, since it would not follow a changing encoder.
        """
        copy = cls(deepcopy(parent.encoder), parent.tokenizer, elements)
        for element in set(elements) & set(parent.elements) if type(parent) is cls else ():
            for new, old in zip(copy._by_element(), parent._by_element(), strict=True):
                new[elements.index(element)] = old[parent.elements.index(element)]
        return copy

    def save(self, folder: Path, card: Facts, only_differences: bool = False) -> None:
        """Writes the whole encoder or, as for the starter, only how it differs from the card's backbone."""
        if only_differences:
            backbone, tokenizer = load_backbone(card["backbone"])
            card["backbone_sha256"] = fingerprint(backbone, tokenizer)
            save_file(_differences(backbone, self.encoder), folder / DIFFERENCES)
        else:
            self.encoder.save_pretrained(folder)
            self.tokenizer.save_pretrained(folder)
        save_file(self.heads.state_dict(), folder / HEADS)

    @classmethod
    @explaining_lack_of_memory()
    def load(cls, folder: Path, card: Facts) -> Self:
        model = cls(*load_encoder(folder, card), card["elements"])
        if (folder / DIFFERENCES).exists():
            model.differences = (folder / DIFFERENCES).read_bytes(), card.get("backbone_sha256")
        model.heads.load_state_dict(load_file(folder / HEADS))
        return model.eval()

    @torch.no_grad()
    @explaining_lack_of_memory()
    def classify(self, sentences: Sequence[str]) -> list[list[bool]]:
        self.eval()
        parts = sliced(sentences, SENTENCES_AT_ONCE)
        return [row for part in parts for row in self.within_memory(partial(self._classify, part))]

    @torch.no_grad()
    @explaining_lack_of_memory()
    def find_spans(
        self, texts: Sequence[SplitText], limits: Limits, sensitive: bool = False, check: Check = lambda: None
    ) -> list[FoundSpans]:
        self.widen_passes()
        return self.within_memory(lambda: self._find_spans(texts, limits, sensitive, check))

    def _doubt(self, by_sentence: Sequence[Tensor]) -> dict[str, float]:
        if not by_sentence:
            return dict.fromkeys(self.elements, 0.0)
        return dict(zip(self.elements, doubt_of(torch.stack(list(by_sentence))).tolist(), strict=True))

    def _element_layers(self) -> list[nn.Linear]:
        """The layers that have the same number of outputs for each element."""
        return [self.heads]

    def _by_element(self) -> list[Tensor]:
        values = (value for layer in self._element_layers() for value in layer.parameters())
        return [value.data.unflatten(0, (len(self.elements), -1)) for value in values]


def doubt_of(of_yes: Tensor) -> Tensor:
    """The mean entropy in bits of sentences' probabilities of yes."""
    return (torch.special.entr(of_yes) + torch.special.entr(1 - of_yes)).mean(0) / math.log(2)


def _differences(backbone: nn.Module, tuned: nn.Module) -> dict[str, Tensor]:
    before, stored = backbone.state_dict(), {}
    for name, value in tuned.state_dict().items():
        if (difference := value.cpu() - before[name]).any():
            scale = difference.abs().amax(-1, keepdim=True).clamp(min=1e-12) / LEVELS
            stored[name], stored[name + SCALE] = (difference / scale).round().to(torch.int8), scale
    return stored


def load_encoder(folder: Path, card: Facts) -> tuple[Any, Any]:
    """A folder's encoder and tokenizer. One that was saved as differences is added to its backbone."""
    if not (folder / DIFFERENCES).exists():
        return load_pretrained(str(folder), use_safetensors=True)
    name = card["backbone"]
    encoder, tokenizer = load_backbone(name, use_safetensors=True)
    if "backbone_sha256" in card and fingerprint(encoder, tokenizer) != card["backbone_sha256"]:
        raise ModelError(
            f"The backbone “{name}” is not the one that this model was built on. "
            "Delete it from Hugging Face's cache or from PICOLIGHT_BACKBONES, and fetch it again."
        )
    weights, stored = encoder.state_dict(), load_file(folder / DIFFERENCES)
    changed = {
        key: weights[key] + steps * stored[key + SCALE]
        for key, steps in stored.items()
        if not key.endswith(SCALE)
    }
    encoder.load_state_dict(weights | changed)
    return encoder, tokenizer

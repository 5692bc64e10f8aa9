"""A fine-tuned encoder as its difference from the backbone, at one byte a changed weight."""

import torch
from torch import Tensor, nn

LEVELS = 127
SCALE = ".scale"


def between(backbone: nn.Module, tuned: nn.Module) -> dict[str, Tensor]:
    before, stored = backbone.state_dict(), {}
    for name, value in tuned.state_dict().items():
        if (difference := value.cpu() - before[name]).any():
            scale = difference.abs().amax(-1, keepdim=True).clamp(min=1e-12) / LEVELS
            stored[name], stored[name + SCALE] = (difference / scale).round().to(torch.int8), scale
    return stored


def add(backbone: nn.Module, stored: dict[str, Tensor]) -> None:
    weights = backbone.state_dict()
    changed = {
        name: weights[name] + steps * stored[name + SCALE]
        for name, steps in stored.items()
        if not name.endswith(SCALE)
    }
    backbone.load_state_dict(weights | changed)

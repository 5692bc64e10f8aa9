"""The optimiser and schedule that every training shares."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from torch import Tensor

from inference.encoders.encoder import ElementModel

HEAD_LEARNING_RATE = 1e-3
WARMUP_SHARE = 0.1
BATCH_SIZE = 32
MIN_BATCH_SIZE = 8
# With no number of epochs given, training takes about this many updates, within a cap for small data.
DEFAULT_STEPS = 1000
MAX_DEFAULT_EPOCHS = 6

# One batch: the losses of its passes, which add up to its mean loss.
Losses = Callable[[], Iterable[Tensor]]


@dataclass(frozen=True)
class Plan:
    batch_size: int
    epochs: int
    steps: int


def plan_for(rows: int, epochs: int | None, most_by_default: int = MAX_DEFAULT_EPOCHS) -> Plan:
    batch_size = min(BATCH_SIZE, max(MIN_BATCH_SIZE, rows // 100))
    per_epoch = math.ceil(rows / batch_size)
    epochs = epochs or min(most_by_default, math.ceil(DEFAULT_STEPS / max(per_epoch, 1)))
    return Plan(batch_size, epochs, epochs * per_epoch)


class Fitter:
    def __init__(self, model: ElementModel, steps: int, learning_rate: float) -> None:
        self.model = model
        heads = [value for name, value in model.named_parameters() if not name.startswith("encoder.")]
        groups = [
            {"params": model.encoder.parameters(), "lr": learning_rate},
            {"params": heads, "lr": HEAD_LEARNING_RATE},
        ]
        self.optimiser = torch.optim.Adam(groups, fused=True)
        self.schedule = transformers.get_linear_schedule_with_warmup(
            self.optimiser, int(WARMUP_SHARE * steps), steps
        )

    def step(self, losses: Losses) -> float:
        """Learns from one batch, and returns its loss."""
        loss = self.model.within_memory(lambda: _backpropagate(losses()))
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimiser.step()
        self.schedule.step()
        self.optimiser.zero_grad()
        return loss

    def state(self) -> list[dict[str, Any]]:
        return [self.model.state_dict(), self.optimiser.state_dict(), self.schedule.state_dict()]

    def load_state(self, state: list[dict[str, Any]]) -> None:
        model, optimiser, schedule = state
        self.model.load_state_dict(model)
        self.optimiser.load_state_dict(optimiser)
        self.schedule.load_state_dict(schedule)


def _backpropagate(losses: Iterable[Tensor]) -> float:
    total = 0.0
    for loss in losses:
        loss.backward()
        total += loss.item()
    return total

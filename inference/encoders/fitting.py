"""Fine-tunes an encoder: how long to train, the optimiser and its schedule, and resuming after a break."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
import transformers
from torch import Tensor

from inference.encoders.encoder import Encoder

HEAD_LEARNING_RATE = 1e-3
WARMUP_SHARE = 0.1
BATCH_SIZE = 32
MIN_BATCH_SIZE = 8
# With no number of epochs given, training takes about this many updates, within a cap for small data.
DEFAULT_STEPS = 1000
MAX_DEFAULT_EPOCHS = 6

# One batch, as a function that gives the losses of its passes. They add up to its mean loss.
Losses = Callable[[], Iterable[Tensor]]
Kept = TypeVar("Kept")


@dataclass(frozen=True)
class Plan:
    batch_size: int
    epochs: int
    steps: int


def plan_for(rows: int, epochs: int | None, most_by_default: int = MAX_DEFAULT_EPOCHS) -> Plan:
    """The batch size and length of a training on this many rows. With no `epochs`, it suits the data."""
    batch_size = min(BATCH_SIZE, max(MIN_BATCH_SIZE, rows // 100))
    per_epoch = math.ceil(rows / batch_size)
    epochs = epochs or min(most_by_default, math.ceil(DEFAULT_STEPS / max(per_epoch, 1)))
    return Plan(batch_size, epochs, epochs * per_epoch)


class Fitter:
    """Updates a model's weights with Adam, at a rate that warms up and then falls."""

    def __init__(self, model: Encoder, steps: int, learning_rate: float) -> None:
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
        # What a checkpoint stores, in this order.
        self.parts: list[Any] = [model, self.optimiser, self.schedule]

    def step(self, losses: Losses) -> float:
        """Learns from one batch, and returns its loss."""
        loss = self.model.within_memory(lambda: _backpropagate(losses()))
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimiser.step()
        self.schedule.step()
        self.optimiser.zero_grad()
        return loss


class TrainingCheckpoint:
    """Lets an interrupted training go on as if it had not been interrupted.

    Its state holds only tensors and plain values. This class never stores it, and a subclass may.
    """

    def __init__(self, state: dict[str, Any] | None = None) -> None:
        self.state = state or {}
        self.resumed_at: int = self.state.get("step", 0)

    def is_due(self) -> bool:
        return False

    def store(self, state: dict[str, Any]) -> None:
        raise NotImplementedError

    def once(self, name: str, make: Callable[[], Kept]) -> Kept:
        """Makes a value and keeps it in the state. Use it for what is slow, or would differ a second time."""
        if name not in self.state:
            self.state[name] = make()
        return self.state[name]

    def skips(self, step: int, fitter: Fitter) -> bool:
        """Whether this step was taken before the break. At the last such step, it restores the fitter."""
        if step == self.resumed_at:
            for part, state in zip(fitter.parts, self.state.pop("fitter"), strict=True):
                part.load_state_dict(state)
            on_cpu, on_gpus = self.state["chance"]
            torch.set_rng_state(on_cpu)
            torch.cuda.set_rng_state_all(on_gpus[: torch.cuda.device_count()])
        return step <= self.resumed_at

    def store_if_due(self, step: int, fitter: Fitter) -> None:
        if self.is_due():
            parts = [part.state_dict() for part in fitter.parts]
            random_state = torch.get_rng_state(), torch.cuda.get_rng_state_all()
            self.store(self.state | {"step": step, "fitter": parts, "chance": random_state})


def _backpropagate(losses: Iterable[Tensor]) -> float:
    total = 0.0
    for loss in losses:
        loss.backward()
        total += loss.item()
    return total

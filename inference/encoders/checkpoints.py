"""Lets a training that was interrupted go on as if it had not been."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch

from inference.encoders.fitting import Fitter

Kept = TypeVar("Kept")


class Checkpoint:
    """Holds tensors and plain values alone. This one is never stored, and a subclass may be."""

    def __init__(self, state: dict[str, Any] | None = None) -> None:
        self.state = state or {}
        self.resumed_at: int = self.state.get("step", 0)

    def is_due(self) -> bool:
        return False

    def store(self, state: dict[str, Any]) -> None:
        raise NotImplementedError

    def once(self, name: str, make: Callable[[], Kept]) -> Kept:
        """For what is slow to make, or would come out otherwise a second time."""
        if name not in self.state:
            self.state[name] = make()
        return self.state[name]

    def skips(self, step: int, fitter: Fitter) -> bool:
        """Whether the step was taken before. At the last such, the fitter becomes what it was then."""
        if step == self.resumed_at:
            fitter.load_state(self.state.pop("fitter"))
            on_cpu, on_gpus = self.state["chance"]
            torch.set_rng_state(on_cpu)
            torch.cuda.set_rng_state_all(on_gpus[: torch.cuda.device_count()])
        return step <= self.resumed_at

    def passed(self, step: int, fitter: Fitter) -> None:
        if self.is_due():
            chance = torch.get_rng_state(), torch.cuda.get_rng_state_all()
            self.store(self.state | {"step": step, "fitter": fitter.state(), "chance": chance})

"""Where a loss curve's line falls in its SVG."""

from collections.abc import Sequence
from dataclasses import dataclass

WIDTH, HEIGHT = 600, 160


@dataclass(frozen=True)
class LossChart:
    points: str
    highest: float
    latest: float


def loss_chart(curve: Sequence[Sequence[float]], steps: int) -> LossChart | None:
    if len(curve) < 2 or not (highest := max(loss for _, loss in curve)):
        return None
    points = (f"{WIDTH * step / steps:.1f},{HEIGHT * (1 - loss / highest):.1f}" for step, loss in curve)
    return LossChart(" ".join(points), highest, latest=curve[-1][1])

"""The plot of a training's loss."""

from collections.abc import Sequence
from dataclasses import dataclass

from reviewapp.plots import polyline


@dataclass(frozen=True)
class LossChart:
    points: str
    highest: float
    latest: float


def loss_chart(curve: Sequence[Sequence[float]], steps: int) -> LossChart | None:
    if len(curve) < 2 or not (highest := max(loss for _, loss in curve)):
        return None
    return LossChart(polyline(curve, steps, highest), highest, latest=curve[-1][1])

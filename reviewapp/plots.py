"""Line plots, which pages draw as an SVG polyline in a `viewBox` of this size."""

from collections.abc import Iterable, Sequence

WIDTH, HEIGHT = 600, 160


def polyline(points: Iterable[Sequence[float]], right: float, top: float, bottom: float = 0) -> str:
    """The `points` attribute for (x, y) pairs, where x runs from 0 to `right`."""
    return " ".join(f"{WIDTH * x / right:.1f},{HEIGHT * (top - y) / (top - bottom):.1f}" for x, y in points)

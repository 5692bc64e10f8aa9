"""The dashboard's plots of progress, cost and agreement over time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from annotation.pico.campaigns.models import Campaign, Checkpoint
from annotation.projects.models import Element
from reviewapp.plots import polyline

MOST_POINTS = 120


@dataclass(frozen=True)
class Line:
    points: str
    latest: float | None
    element: Element | None


@dataclass(frozen=True)
class Chart:
    lines: list[Line]
    bottom: float
    top: float
    start: datetime
    end: datetime


def charts_of(campaign: Campaign) -> dict[str, Chart]:
    """Progress, spend and agreement over time, or nothing before the first answers."""
    history = _history(campaign)
    if len(history) < 2:
        return {}
    figures = {e: [point.elements[e.key] for point in history] for e in campaign.elements.all()}
    progress = {e: [100 * f["finished"] / max(f["sentences"], 1) for f in own] for e, own in figures.items()}
    alphas = {element: [f["alpha"] for f in own] for element, own in figures.items()}
    lowest_alpha = min((alpha for own in alphas.values() for alpha in own if alpha is not None), default=0)
    # Volunteers cost nothing, so their answers are plotted instead.
    spend = [float(campaign.with_fee(p.spent) if campaign.is_paid else p.paid_answers) for p in history]
    return {
        "progress": _chart(history, list(progress.items()), 0, 100),
        "spend": _chart(history, [(None, spend)], 0, max(*spend, float(campaign.budget or 0)) or 1),
        "agreement": _chart(history, list(alphas.items()), -1 if lowest_alpha < 0 else 0, 1),
    }


def _history(campaign: Campaign) -> list[Checkpoint]:
    """From just before the first answer to the last change, thinned."""
    rows = list(campaign.checkpoints.values_list("id", "paid_answers"))
    first = max((number for number, (_, answers) in enumerate(rows) if not answers), default=0)
    ids = [one for one, _ in rows[first:]]
    return list(campaign.checkpoints.filter(id__in=ids[:: len(ids) // MOST_POINTS + 1] + ids[-1:]))


def _chart(
    history: Sequence[Checkpoint],
    series: Sequence[tuple[Element | None, Sequence[float | None]]],
    bottom: float,
    top: float,
) -> Chart:
    start, end = history[0].created_at, history[-1].created_at
    seconds = [(point.created_at - start).total_seconds() for point in history]
    lines = []
    for element, values in series:
        points = [(x, y) for x, y in zip(seconds, values, strict=True) if y is not None]
        # The last point twice, so that a single one still draws a dot.
        lines.append(Line(polyline(points + points[-1:], seconds[-1], top, bottom), values[-1], element))
    return Chart(lines, bottom, top, start, end)

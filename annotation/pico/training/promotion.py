"""When a new version may go live without the admin."""

from typing import Any

MIN_COMPLETE_ABSTRACTS = 30


def verdict(held_out: dict[str, Any], live_version: int | None) -> tuple[bool, str]:
    """For one element, and the reason. Sentence scores say nothing of spans, so they never decide."""
    if live_version is None:
        return False, "You decide: the element had no live model to measure it against."
    new, live = held_out["new"], held_out["live"]
    if live is None or live["version"] != live_version:
        return False, "You decide: it was not measured against the live model."
    if (abstracts := held_out["abstracts"]) < MIN_COMPLETE_ABSTRACTS:
        return False, (
            f"You decide: going live by itself takes {MIN_COMPLETE_ABSTRACTS} development abstracts "
            f"marked complete, and there were {abstracts}."
        )
    if not live["spans"]["f1"] and not new["spans"]["f1"]:
        return False, "You decide: neither model found a span that reviewers had accepted."
    if any(new["spans"][measure] < live["spans"][measure] for measure in ("recall", "f1")):
        return False, f"You decide: its span recall or F1 was worse on {abstracts} complete abstracts."
    return True, f"Went live: its span recall and F1 were no worse on {abstracts} complete abstracts."

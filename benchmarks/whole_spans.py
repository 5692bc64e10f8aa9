"""The starter's whole spans on four-elements/dev, and its words and calibration on ebm-nlp."""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks import _corpora as corpora
from benchmarks._harness import data_folder, extracted_lines, verdict
from inference.spans.decoding import DOUBTFUL_BELOW

BINS = 10


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="ebm-nlp's")
    data, split = data_folder(__doc__, parser), parser.parse_args().split
    tight, loose = data / "four-elements/dev.jsonl.gz", data / f"ebm-nlp/{split}.jsonl.gz"
    lines = extracted_lines(tight)
    figures = {
        **verdict(data, "edges", tight, lines),
        "comparator_f1": verdict(data, "spans", tight, lines)["comparator"]["f1"],
        "calibration": calibration(data, "four-elements/dev", lines),
    }
    for name, flags in (("ebm_nlp", ()), ("ebm_nlp_sensitive", ("--sensitive",))):
        lines = extracted_lines(loose, *flags, joins_comparators=True)
        scores = verdict(data, "spans", loose, lines)
        figures[name] = {
            "f1": scores.pop("mean_f1"),
            **{m: round(fmean(own[m] for own in scores.values()), 4) for m in ("precision", "recall")},
            "f1_by_element": [own["f1"] for own in scores.values()],
            "spans": round(fmean(sum(map(len, line["spans"].values())) for line in lines), 1),
            "entries": round(fmean(sum(map(len, line["card"]["entries"].values())) for line in lines), 1),
            "calibration": calibration(data, f"ebm-nlp/{split}", lines),
        }
    print(json.dumps(figures))


def calibration(data: Path, corpus: str, lines: list[dict[str, Any]]) -> dict[str, Any]:
    """Scores against how often a span overlaps a marked one. `error` is their mean gap over ten bins."""
    marked = {record["id"]: record["spans"] for record in corpora.records(data, corpus)}
    spans = [
        (span["score"], any(a < span["end"] and span["start"] < b for a, b in marked[line["id"]][key]))
        for line in lines
        for key, own in line["spans"].items()
        for span in own
    ]
    gaps: dict[int, float] = defaultdict(float)
    for score, is_right in spans:
        gaps[min(int(score * BINS), BINS - 1)] += score - is_right
    figures: dict[str, Any] = {"error": round(sum(map(abs, gaps.values())) / len(spans), 3)}
    for name, is_doubtful in (("doubtful", True), ("sure", False)):
        if own := [pair for pair in spans if (pair[0] < DOUBTFUL_BELOW) == is_doubtful]:
            score, right = (round(fmean(column), 2) for column in zip(*own, strict=True))
            figures[name] = {"spans": len(own), "score": score, "right": right}
    return figures


if __name__ == "__main__":
    main()

"""What the benchmarks share: the data folder, the commands and the reference scorer."""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

DEFAULT_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def data_folder(description: str | None, parser: argparse.ArgumentParser | None = None) -> Path:
    parser = parser or argparse.ArgumentParser()
    parser.description = description
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA, help="default: ../shared/data")
    folder: Path = parser.parse_args().data
    if not folder.is_dir():
        sys.exit(f"{folder}: the reference data is not there; give its folder with --data")
    return folder


def picolight(*arguments: object) -> int:
    """Runs a command, and returns the seconds that it took."""
    started = time.monotonic()
    subprocess.run([sys.executable, "-m", "reviewapp", *map(str, arguments)], check=True)
    return round(time.monotonic() - started)


def score(data: Path, kind: str, reference: Path, output: Path) -> Any:
    command = [sys.executable, str(data.parent / "score.py"), kind, str(reference), str(output)]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def extracted(data: Path, kind: str, corpus: str, *flags: object) -> Any:
    """The reference scorer's verdict on what `extract` makes of a corpus's test set."""
    test = data / corpus / "test.jsonl.gz"
    return verdict(data, kind, test, extracted_lines(test, *flags, joins_comparators=corpus == "ebm-nlp"))


def extracted_lines(corpus: Path, *flags: object, joins_comparators: bool = False) -> list[dict[str, Any]]:
    """What `extract` writes. For a corpus that marks comparators as interventions, they can be joined."""
    with TemporaryDirectory() as scratch:
        picolight("extract", corpus, "--output", output := Path(scratch, "out.jsonl"), *flags)
        lines = list(map(json.loads, output.read_bytes().splitlines()))
    for spans in (line["spans"] for line in lines if joins_comparators and "comparator" in line["spans"]):
        spans["intervention"] += spans.pop("comparator")
    return lines


def verdict(data: Path, kind: str, reference: Path, lines: list[dict[str, Any]]) -> Any:
    with TemporaryDirectory() as scratch:
        Path(scratch, "out.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
        return score(data, kind, reference, Path(scratch, "out.jsonl"))


def span_figures(data: Path, *flags: object) -> dict[str, float]:
    """On ebm-nlp: the mean precision, recall and F1, then each element's F1."""
    scores = extracted(data, "spans", "ebm-nlp", *flags)
    del scores["mean_f1"]
    means = {m: round(fmean(own[m] for own in scores.values()), 4) for m in ("precision", "recall", "f1")}
    return means | {element: own["f1"] for element, own in scores.items()}

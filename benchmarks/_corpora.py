"""The reference corpora as `inference` takes them."""

import gzip
import json
from pathlib import Path
from typing import Any

from inference.spans.training import Example, Marks


def records(data: Path, name: str) -> list[dict[str, Any]]:
    with gzip.open(data / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def with_crowd_spans(data: Path) -> list[dict[str, Any]]:
    """ebm-nlp's training abstracts with both their sentences and their spans."""
    spans = {record["id"]: record["spans"] for record in records(data, "ebm-nlp/train-spans")}
    return [record | {"spans": spans[record["id"]]} for record in records(data, "ebm-nlp/train")]


def examples_of(record: dict[str, Any], voted: bool, marked: bool) -> list[Example]:
    """Its sentences with their agg targets, with its spans as complete corrections, or with both."""
    marks = {key: Marks(spans, complete=True) for key, spans in record["spans"].items()} if marked else {}
    return [
        Example(
            record["text"][sentence["start"] : sentence["end"]],
            {key: bool(yes) for key, yes in sentence["targets"]["agg"].items()} if voted else {},
            {key: decided.within(sentence["start"], sentence["end"]) for key, decided in marks.items()},
        )
        for sentence in record["sentences"]
    ]


def outlined(data: Path, split: str) -> list[list[tuple[str, list[str]]]]:
    return [
        [(sentence["text"], sentence["labels"]) for sentence in record["sentences"]]
        for record in records(data, f"nicta-piboso/{split}")
    ]

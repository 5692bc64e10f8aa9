"""`picolight simulate`: replays the screening of a finished review, to show the order of the ranking."""

from collections import Counter
from importlib import import_module
from pathlib import Path

import numpy as np
from tqdm import tqdm

from annotation.commands.files import CommandError, read, read_records, refuse_to_overwrite, writing
from annotation.formats.records import FormatError, Record
from annotation.formats.tables.finished_review import decisions_in, read_question
from inference.ranking.ranker import ReviewQuestion, Vectors, WordVectors, question_text, replay
from inference.ranking.settings import embedder_name

EMBEDDED_AT_ONCE = 256


def run(review: Path, question: Path, seed: int, output: Path) -> None:
    refuse_to_overwrite(output, review, question)
    asked = question_text(read(question, read_question))
    records, included = finished_review(review)
    words = WordVectors((record.title, record.abstract) for record in records)
    vectors = embedded([asked, *(record.text for record in records)])
    meaning, meanings = (None, None) if vectors is None else (vectors[0], vectors[1:])
    shown = replay(words, meanings, ReviewQuestion(asked, meaning), included.__getitem__, seed)
    with writing(output) as file:
        bar = tqdm(shown, "Screening", len(records), unit="record", delay=1, mininterval=1)
        file.writelines(f"{records[row].id}\n" for row in bar)


def finished_review(path: Path) -> tuple[list[Record], list[bool]]:
    """The records, and whether each was included. A bad record stops it, as every figure would be wrong."""
    records, problem = read_records(path)
    if problem:
        raise CommandError(problem)
    times = Counter(record.id for record in records)
    if repeat := next((record for record in reversed(records) if times[record.id] > 1), None):
        raise CommandError(f"{path}: line {repeat.line}: an earlier record has the id {repeat.id} too")
    try:
        return records, decisions_in(records)
    except FormatError as error:
        raise CommandError(f"{path}: {error}") from error


def embedded(texts: list[str]) -> Vectors | None:
    """The texts' vectors, or None if no embedder is set. torch is imported only if one is."""
    if not (name := embedder_name()):
        return None
    embedder = import_module("inference.ranking.embedding").Embedder(name)
    parts = []
    with tqdm(desc="Reading", total=len(texts), unit="record", delay=1, mininterval=1) as bar:
        for first in range(0, len(texts), EMBEDDED_AT_ONCE):
            parts.append(embedder.embed(texts[first : first + EMBEDDED_AT_ONCE]))
            bar.update(len(parts[-1]))
    return np.concatenate(parts).astype(np.float32)

"""Teaches four new elements: from 100 abstracts with `train --elements`, then by the Teach page's loop."""

import argparse
import json
import os
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, cast

import torch
from more_itertools import chunked

from annotation.formats.elements import GivenElement, read_elements, write_elements
from benchmarks import _corpora as corpora
from benchmarks._harness import data_folder, picolight, score
from benchmarks._teaching_loop import Replay
from inference.encoders.presets import SMALL_BACKBONE
from inference.ranking.embedding import Embedder
from inference.spans import model_folder
from inference.spans.base import FoundSpans, SpanModel, SplitText
from inference.spans.decoding import SpanLimits
from inference.spans.taught import TaughtModel
from inference.spans.training import Parent
from inference.spans.word_vectors import remembering
from inference.teaching.guessing import guess

ABSTRACTS, ANSWERS, NOISE = 100, 300, 0.1
GUESSES = 10
TAUGHT_ELEMENTS, TIMINGS = 10, 3
LOOPS = ("chosen", "random", "noisy")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="what to score on")
    parser.add_argument("--seed", type=int, default=0)
    data, options = data_folder(__doc__, parser), parser.parse_args()
    elements = read_elements((data / "new-elements/elements.json").read_bytes())
    reference = data / f"new-elements/{options.split}.jsonl.gz"
    first = corpora.records(data, "new-elements/train")[:ABSTRACTS]
    scores, figures = {}, {"right_guesses_in_ten": _right_guesses(first, elements)}

    with TemporaryDirectory() as scratch:
        corpus, listed, model, output = (
            Path(scratch, name) for name in ("in.jsonl", "e.json", "m", "out.jsonl")
        )
        corpus.write_text("".join(json.dumps(record) + "\n" for record in first))
        for name, given in (
            ("wording", [replace(one, examples=()) for one in elements]),
            ("examples", elements),
        ):
            listed.write_bytes(write_elements(given))
            flags = ("--elements", listed, "--output", model, "--seed", options.seed)
            figures["train_seconds"] = picolight("train", corpus, *flags)
            picolight("extract", reference, "--model", model, "--output", output)
            scores[name] = score(data, "spans", reference, output)
        figures["ten_elements_vs_starter"] = _cost_of_ten(model, _texts(first))

        # A head trains in many small steps, so one process to a core beats threads.
        with ProcessPoolExecutor(min(len(elements), os.cpu_count() or 1), get_context("spawn")) as pool:
            replayed = list(pool.map(partial(_replay, data, options.split, options.seed), elements))
        for loop in LOOPS:
            with output.open("w") as file:
                for number, record in enumerate(corpora.records(data, f"new-elements/{options.split}")):
                    spans = {one.key: own[loop][number] for one, own in zip(elements, replayed, strict=True)}
                    print(json.dumps(record | {"spans": spans}), file=file)
            scores[loop] = score(data, "spans", reference, output)

    means = {f"f1_{name}": own.pop("mean_f1") for name, own in scores.items()}
    by_element = {name: {key: one["f1"] for key, one in own.items()} for name, own in scores.items()}
    print(json.dumps({**means, **figures, "by_element": by_element}))


def _replay(
    data: Path, split: str, seed: int, element: GivenElement
) -> dict[str, list[list[tuple[int, int]]]]:
    """For each loop, the spans that its last model finds in each abstract."""
    torch.set_num_threads(1)
    pool = corpora.records(data, "new-elements/train-spans")
    texts = _texts(corpora.records(data, f"new-elements/{split}"))
    teacher = partial(Replay, element, pool, Parent(model_folder.load(model_folder.SHIPPED)), seed)
    with remembering():
        models = teacher().chosen(ANSWERS), teacher().at_random(ANSWERS), teacher(NOISE).chosen(ANSWERS)
    joined = TaughtModel(
        models[0].base, {loop: m.heads[element.key] for loop, m in zip(LOOPS, models, strict=True)}
    )
    found = _found(joined, texts, LOOPS)
    print(f"Replayed {element.name}", flush=True)
    return {loop: [[(span.start, span.end) for span in one.spans[loop]] for one in found] for loop in LOOPS}


def _right_guesses(records: Sequence[dict[str, Any]], elements: Sequence[GivenElement]) -> Any:
    """For each element, how many of the first guesses are in a yes sentence. There are no seed words."""
    sentences = [
        (r["text"][s["start"] : s["end"]], s["targets"]["agg"]) for r in records for s in r["sentences"]
    ]
    texts, embedder = [text for text, _ in sentences], Embedder(SMALL_BACKBONE)
    return {
        one.key: sum(
            sentences[query.sentence][1][one.key]
            for query in guess(texts, one.question, one.ask, (), (), embedder, GUESSES, lambda: None)
        )
        for one in elements
    }


def _cost_of_ten(folder: Path, texts: Sequence[SplitText]) -> float:
    """The CPU time of the starter joined with ten taught elements, as in the app, over its own."""
    starter, taught = model_folder.load(model_folder.SHIPPED), cast(TaughtModel, model_folder.load(folder))
    heads = list(taught.heads.values())
    ten = TaughtModel(taught.base, {f"taught {n}": heads[n % len(heads)] for n in range(TAUGHT_ELEMENTS)})
    joined = ten.joined_with(starter)
    assert joined

    def seconds(model: SpanModel, elements: Sequence[str]) -> float:
        started = time.process_time()
        _found(model, texts, elements)
        return time.process_time() - started

    every = [*starter.elements, *ten.elements]
    return round(
        median(seconds(joined, every) / seconds(starter, starter.elements) for _ in range(TIMINGS)), 2
    )


def _found(model: SpanModel, texts: Sequence[SplitText], elements: Sequence[str]) -> list[FoundSpans]:
    limits = dict.fromkeys(elements, SpanLimits())
    return [one for part in chunked(texts, model.texts_at_once()) for one in model.find_spans(part, limits)]


def _texts(records: Sequence[dict[str, Any]]) -> list[SplitText]:
    return [SplitText(one["text"], [(s["start"], s["end"]) for s in one["sentences"]]) for one in records]


if __name__ == "__main__":
    main()

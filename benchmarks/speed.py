"""How fast the span methods are on ebm-nlp's dev abstracts, and how `extract` grows with its input.

Times are CPU seconds on one thread, so other work on the machine matters little. The masked method takes most
of a minute for an abstract, so its two ratios rest on one random sentence from each of many abstracts, unless
`--whole` is given. Each comes with its sample's size, and a 95% bootstrap interval over the abstracts.
"""

import argparse
import json
import os
import random
import sys
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory
from typing import Any, cast

import psutil
import torch
from more_itertools import sliced
from tqdm import tqdm

from annotation.commands.progress import TerminalProgress
from benchmarks import _corpora as corpora
from benchmarks._harness import data_folder
from inference.encoders.encoder import describe
from inference.encoders.inputs import passes, split_into_windows
from inference.encoders.presets import SMALL_BACKBONE
from inference.spans import model_folder
from inference.spans.base import SplitText
from inference.spans.decoding import PAPER_LIMITS, surviving_spans, top_spans
from inference.spans.masked import NO, YES, SentenceClassifier, masked_logits
from inference.spans.model_folder import SHIPPED
from inference.spans.one_pass import Tagger
from inference.spans.training import TrainingSettings, train
from inference.spans.whole_spans import without_scraps
from inference.text.segmentation import split_sentences

# A masked model's speed depends on which sentences it calls positive, so it has to be a trained one.
TRAINING_ABSTRACTS = 300
MASKED_ABSTRACTS, NAIVE_ABSTRACTS, ONE_PASS_ABSTRACTS = 100, 30, 192
REPEATS = 3
RESAMPLES = 2000


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--whole", action="store_true", help="mask every sentence, which takes hours")
    parser.add_argument("--masked-only", action="store_true", help="only the masked method's two ratios")
    data, options = data_folder(__doc__, parser), parser.parse_args()
    torch.set_num_threads(1)
    records = corpora.records(data, "ebm-nlp/dev")[:ONE_PASS_ABSTRACTS]
    texts = [SplitText(record["text"], split_sentences(record["text"])) for record in records]
    tagger = cast(Tagger, model_folder.load(SHIPPED))
    figures: dict[str, Any] = {"device": describe(tagger.device), "threads": torch.get_num_threads()}
    figures |= _masked_figures(_classifier(data), tagger, texts[:MASKED_ABSTRACTS], options.whole)
    if not options.masked_only:
        figures |= _one_pass_figures(data, tagger, texts)
    print(json.dumps(figures))


def _masked_figures(
    classifier: SentenceClassifier, tagger: Tagger, texts: Sequence[SplitText], whole: bool
) -> dict[str, Any]:
    """The masked method against the one-pass method, and against one forward pass for each span."""
    chooser = random.Random(0)
    sample = texts if whole else [SplitText(text.text, [chooser.choice(text.sentences)]) for text in texts]
    masked, figures = _against_naive(classifier, sample, "")
    # The tagger reads texts together, so each is given a share of its time by length.
    seconds, _ = _timed(partial(tagger.find_spans, sample, PAPER_LIMITS))
    lengths = [sum(map(len, text.sentence_texts())) for text in sample]
    one_pass = [seconds * length / sum(lengths) for length in lengths]
    figures |= _ratio("one_pass_vs_masked", masked, one_pass, sample)
    scale = sum(len(text.sentences) for text in texts) / sum(len(text.sentences) for text in sample)
    figures["masked_seconds_per_abstract"] = round(scale * sum(masked) / len(texts), 1)
    if classifier.bf16:
        # bf16 rounds differently in another batch, which can reorder near ties.
        classifier.bf16 = False
        figures |= _against_naive(classifier, sample[:NAIVE_ABSTRACTS], "_fp32")[1]
    return figures


def _against_naive(
    classifier: SentenceClassifier, texts: Sequence[SplitText], suffix: str
) -> tuple[list[float], dict[str, Any]]:
    """The masked method's seconds for each text, and how it compares with `_naive` on the first texts."""
    masked: list[float] = []
    naive: list[float] = []
    same = spans = 0
    for text in tqdm(texts, desc="Masking", mininterval=5):
        seconds, (found,) = _timed(partial(classifier.find_spans, [text], PAPER_LIMITS), repeats=1)
        masked.append(seconds)
        if len(naive) < NAIVE_ABSTRACTS:
            seconds, expected = _timed(partial(_naive, classifier, text), repeats=1)
            naive.append(seconds)
            same += len(expected & {(key, s.start, s.end) for key, own in found.spans.items() for s in own})
            spans += len(expected)
    figures = _ratio(f"masked_vs_naive{suffix}", naive, masked[: len(naive)], texts[: len(naive)])
    return masked, figures | {
        f"same_spans{suffix}": round(same / max(spans, 1), 2),
        f"naive_spans{suffix}": spans,
    }


def _ratio(
    name: str, slow: Sequence[float], fast: Sequence[float], texts: Sequence[SplitText]
) -> dict[str, Any]:
    """The ratio of two total times, with its interval and its sample's size."""
    pairs, chooser = list(zip(slow, fast, strict=True)), random.Random(0)
    resamples = (chooser.choices(pairs, k=len(pairs)) for _ in range(RESAMPLES))
    cuts = quantiles((sum(a for a, _ in drawn) / sum(b for _, b in drawn) for drawn in resamples), n=40)
    return {
        name: round(sum(slow) / sum(fast), 1),
        f"{name}_interval": [round(cuts[0], 1), round(cuts[-1], 1)],
        f"{name}_abstracts": len(texts),
        f"{name}_sentences": sum(len(text.sentences) for text in texts),
    }


def _one_pass_figures(data: Path, tagger: Tagger, texts: Sequence[SplitText]) -> dict[str, Any]:
    """The whole pipeline against the bare encoder, and `extract` on ten times the abstracts."""
    pipeline_seconds, _ = _timed(partial(_pipeline, tagger, [text.text for text in texts]))
    encoder_seconds, _ = _timed(_bare_encoder(tagger, texts))
    small, large = (_command(data, count) for count in (len(texts), 10 * len(texts)))
    start_up = _command(data, 1)[0]
    return {
        "one_pass_abstracts": len(texts),
        "pipeline_vs_encoder": round(pipeline_seconds / encoder_seconds, 2),
        "one_pass_abstracts_per_second": round(len(texts) / pipeline_seconds, 1),
        "time_for_ten_times": round((large[0] - start_up) / (small[0] - start_up), 1),
        "memory_for_ten_times": round(large[1] / small[1], 2),
        "peak_megabytes": round(large[1] / 1e6),
    }


def _timed(work: Callable[[], Any], repeats: int = REPEATS) -> tuple[float, Any]:
    """The least CPU time that the work took, and its result."""
    seconds = []
    for _ in range(repeats):
        started = time.process_time()
        result = work()
        seconds.append(time.process_time() - started)
    return min(seconds), result


def _classifier(data: Path) -> SentenceClassifier:
    examples, dev = (
        [
            e
            for record in corpora.records(data, name)[:count]
            for e in corpora.examples_of(record, True, False)
        ]
        for name, count in (("ebm-nlp/train", TRAINING_ABSTRACTS), ("ebm-nlp/dev", 30))
    )
    settings = TrainingSettings(SMALL_BACKBONE, epochs=1, method="masked")
    return cast(
        SentenceClassifier, train(examples, dev, list(PAPER_LIMITS), settings, TerminalProgress()).model
    )


def _pipeline(tagger: Tagger, abstracts: Sequence[str]) -> None:
    for batch in sliced(abstracts, tagger.texts_at_once()):
        tagger.find_spans([SplitText(text, split_sentences(text)) for text in batch], PAPER_LIMITS)


def _bare_encoder(tagger: Tagger, texts: Sequence[SplitText]) -> Callable[[], Any]:
    """A function that runs only the encoder, on input that is tokenised, sorted and padded beforehand."""
    sentences = tagger.split([sentence for text in texts for sentence in text.sentence_texts()])
    pieces = [window.pieces for sentence in sentences for window in sentence.windows]
    batches = [tagger.padded([pieces[n] for n in group]) for group in passes(pieces, tagger.pieces_per_pass)]
    return torch.no_grad()(lambda: [tagger.vectors(*batch)[0, 0, 0].item() for batch in batches])


@torch.no_grad()
def _naive(classifier: SentenceClassifier, text: SplitText) -> set[tuple[str, int, int]]:
    """One forward pass for each span and element, with the same elimination."""
    found = set()
    for start, end in text.sentences:
        words, (window,) = split_into_windows(
            text.text[start:end], classifier.tokenizer, classifier.max_pieces
        )
        whole = classifier(torch.tensor([window.pieces], device=classifier.device))[0]
        for column, element in enumerate(classifier.elements):
            if whole[column, YES] <= whole[column, NO]:
                continue

            @cache
            def fall(
                span: tuple[int, int], column: int = column, window: Any = window, whole: Any = whole
            ) -> Any:
                return (whole[column] - masked_logits(classifier, window, [span])[0, column]).tolist()

            limits, singles = (
                PAPER_LIMITS[element],
                [fall((word, word + 1))[YES] for word in range(len(words))],
            )
            spans = surviving_spans(singles, limits.max_words)
            of_no, of_yes = ({span: fall(span)[answer] for span in spans} for answer in (NO, YES))
            for first, stop in top_spans(of_yes, limits.max_spans, of_no):
                if kept := without_scraps(text.text[start:end], own := words[first:stop]):
                    found.add((element, start + own[kept[0]][0], start + own[kept[1] - 1][1]))
    return found


def _command(data: Path, count: int) -> tuple[float, int]:
    """The CPU seconds and the peak memory of `extract` on that many abstracts."""
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "in.jsonl")
        records = corpora.records(data, "ebm-nlp/train")[:count]
        file.write_text("".join(json.dumps({"text": record["text"]}) + "\n" for record in records))
        command = [sys.executable, "-m", "reviewapp", "extract", file, "--output", Path(scratch, "out.jsonl")]
        before, peak = os.times(), 0
        process = psutil.Popen(command, env=os.environ | {"OMP_NUM_THREADS": "1"})
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
        if process.returncode:
            sys.exit("`extract` failed")
        after = os.times()
        return (
            after.children_user + after.children_system - before.children_user - before.children_system,
            peak,
        )


if __name__ == "__main__":
    main()

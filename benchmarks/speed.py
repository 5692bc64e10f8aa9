"""Speed as ratios from one run on ebm-nlp's dev abstracts, and how `extract` grows with its input."""

import json
import sys
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import psutil
import torch

from annotation.commands.progress import TerminalProgress
from benchmarks import _corpora as corpora
from benchmarks._harness import data_folder
from inference.encoders.batches import passes
from inference.encoders.device import describe
from inference.encoders.windows import split_into_windows
from inference.spans import model_folder
from inference.spans.classifier import NO, YES, SentenceClassifier
from inference.spans.extraction import Text, extract, texts_at_once
from inference.spans.masked import masked_logits
from inference.spans.settings import MASKED, PAPER_LIMITS, SMALL_BACKBONE, TrainingSettings
from inference.spans.span_selection import surviving_spans, top_spans
from inference.spans.starter import SHIPPED
from inference.spans.tagger import Tagger
from inference.spans.training import train
from inference.text.segmentation import split_sentences

# A masked model's speed depends on which sentences it calls positive, so it has to be a trained one.
TRAINING_ABSTRACTS = 300
MASKED_ABSTRACTS, NAIVE_ABSTRACTS, ONE_PASS_ABSTRACTS = 10, 2, 192
REPEATS = 3


def main() -> None:
    data = data_folder(__doc__)
    records = corpora.records(data, "ebm-nlp/dev")
    texts = [Text(record["text"], split_sentences(record["text"])) for record in records[:ONE_PASS_ABSTRACTS]]
    tagger, classifier = cast(Tagger, model_folder.load(SHIPPED)), _classifier(data)

    masked_seconds, _ = _timed(
        partial(extract, classifier, texts[:MASKED_ABSTRACTS], PAPER_LIMITS), repeats=1
    )
    one_pass_seconds, _ = _timed(partial(extract, tagger, texts[:MASKED_ABSTRACTS], PAPER_LIMITS))
    pipeline_seconds, _ = _timed(partial(_pipeline, tagger, [text.text for text in texts]))
    encoder_seconds, _ = _timed(_bare_encoder(tagger, texts))
    small, large = (_command(data, count) for count in (ONE_PASS_ABSTRACTS, 10 * ONE_PASS_ABSTRACTS))
    start_up = _command(data, 1)[0]
    figures = {
        "device": describe(tagger.device),
        "threads": torch.get_num_threads(),
        "one_pass_vs_masked": round(masked_seconds / one_pass_seconds),
        **_against_naive(classifier, texts[:NAIVE_ABSTRACTS]),
        "pipeline_vs_encoder": round(pipeline_seconds / encoder_seconds, 2),
        "one_pass_abstracts_per_second": round(len(texts) / pipeline_seconds, 1),
        "masked_seconds_per_abstract": round(masked_seconds / MASKED_ABSTRACTS, 1),
        "time_for_ten_times": round((large[0] - start_up) / (small[0] - start_up), 1),
        "memory_for_ten_times": round(large[1] / small[1], 2),
        "peak_megabytes": round(large[1] / 1e6),
    }
    print(json.dumps(figures))


def _timed(work: Callable[[], Any], repeats: int = REPEATS) -> tuple[float, Any]:
    """The best time, and the result."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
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
    settings = TrainingSettings(SMALL_BACKBONE, epochs=1, method=MASKED)
    return cast(
        SentenceClassifier, train(examples, dev, list(PAPER_LIMITS), settings, TerminalProgress()).model
    )


def _pipeline(tagger: Tagger, abstracts: Sequence[str]) -> None:
    for first in range(0, len(abstracts), at_once := texts_at_once(tagger)):
        texts = [Text(text, split_sentences(text)) for text in abstracts[first : first + at_once]]
        extract(tagger, texts, PAPER_LIMITS)


def _bare_encoder(tagger: Tagger, texts: Sequence[Text]) -> Callable[[], Any]:
    """Tokenised, sorted by length and padded beforehand."""
    sentences = tagger.split([text.text[start:end] for text in texts for start, end in text.sentences])
    pieces = [window.pieces for sentence in sentences for window in sentence.windows]
    batches = [tagger.padded([pieces[n] for n in group]) for group in passes(pieces, tagger.pieces_per_pass)]
    return torch.no_grad()(lambda: [tagger.vectors(*batch)[0, 0, 0].item() for batch in batches])


def _against_naive(classifier: SentenceClassifier, texts: Sequence[Text]) -> dict[str, object]:
    """In both precisions. bf16 rounds differently in another batch, which can reorder near ties."""
    figures: dict[str, object] = {}
    for classifier.bf16 in dict.fromkeys([classifier.bf16, False]):  # noqa: B020
        seconds, found = _timed(partial(extract, classifier, texts, PAPER_LIMITS), repeats=1)
        naive_seconds, naive = _timed(lambda: [_naive(classifier, text) for text in texts], repeats=1)
        ours = [{(key, s.start, s.end) for key, spans in own.spans.items() for s in spans} for own in found]
        same = sum(len(one & other) for one, other in zip(ours, naive, strict=True)) / sum(map(len, naive))
        suffix = "_fp32" if figures else ""
        figures |= {
            f"masked_vs_naive{suffix}": round(naive_seconds / seconds, 1),
            f"same_spans{suffix}": round(same, 2),
        }
    return figures


@torch.no_grad()
def _naive(classifier: SentenceClassifier, text: Text) -> set[tuple[str, int, int]]:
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
            ) -> float:
                return float(whole[column, YES] - masked_logits(classifier, window, [span])[0, column, YES])

            limits = PAPER_LIMITS[element]
            spans = surviving_spans([fall((word, word + 1)) for word in range(len(words))], limits.max_words)
            best = top_spans({span: fall(span) for span in spans}, limits.max_spans)
            found |= {(element, start + words[a][0], start + words[b - 1][1]) for a, b in best}
    return found


def _command(data: Path, count: int) -> tuple[float, int]:
    """The seconds and the peak memory of `extract` on that many abstracts."""
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "in.jsonl")
        records = corpora.records(data, "ebm-nlp/train")[:count]
        file.write_text("".join(json.dumps({"text": record["text"]}) + "\n" for record in records))
        command = [sys.executable, "-m", "reviewapp", "extract", file, "--output", Path(scratch, "out.jsonl")]
        started, peak, process = time.perf_counter(), 0, psutil.Popen(command)
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
        if process.returncode:
            sys.exit("`extract` failed")
        return time.perf_counter() - started, peak


if __name__ == "__main__":
    main()

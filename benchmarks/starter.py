"""The starter model: spans on ebm-nlp, PIBOSO beside naive Bayes, and the cost of retraining it on votes."""

import json
import math
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import _corpora as corpora
from benchmarks._harness import data_folder, extracted, score, span_figures
from benchmarks._retraining import f1_after_retraining
from inference.spans.model_folder import SHIPPED
from inference.spans.piboso import LABELS

VOTED_ABSTRACTS = 300


def main() -> None:
    data = data_folder(__doc__)
    # From dev, since the starter has seen the training abstracts.
    voted = corpora.records(data, "ebm-nlp/dev")[:VOTED_ABSTRACTS]
    examples = [
        example for record in voted for example in corpora.examples_of(record, voted=True, marked=False)
    ]
    figures = {
        "megabytes": round(sum(path.stat().st_size for path in SHIPPED.iterdir()) / 1e6, 1),
        "usual": span_figures(data),
        "sensitive": span_figures(data, "--sensitive"),
        "f1_after_retraining_on_votes": f1_after_retraining(data, SHIPPED, examples),
        "piboso": extracted(data, "piboso", "nicta-piboso"),
        "naive_bayes": _baseline(data),
    }
    print(json.dumps(figures))


def _baseline(data: Path) -> Any:
    train = [sentence for abstract in corpora.outlined(data, "train") for sentence in abstract]
    models = {label: _naive_bayes(train, label) for label in LABELS}
    with TemporaryDirectory() as scratch:
        output = Path(scratch, "out.jsonl")
        with output.open("w") as file:
            for record in corpora.records(data, "nicta-piboso/test"):
                sentences = [
                    {"piboso": {label: model(sentence["text"]) for label, model in models.items()}}
                    for sentence in record["sentences"]
                ]
                print(json.dumps({"id": record["id"], "sentences": sentences}), file=file)
        return score(data, "piboso", data / "nicta-piboso/test.jsonl.gz", output)


def _naive_bayes(train: Sequence[tuple[str, Collection[str]]], label: str) -> Callable[[str], float]:
    """Multinomial, on a sentence's own words, with add-one smoothing. Gives the label's log-odds."""
    yes, no = (
        Counter(word for text, labels in train if (label in labels) == side for word in text.lower().split())
        for side in (True, False)
    )
    words = yes.keys() | no.keys()
    ratio = (no.total() + len(words)) / (yes.total() + len(words))
    weights = {word: math.log(ratio * (yes[word] + 1) / (no[word] + 1)) for word in words}
    positives = sum(label in labels for _, labels in train)
    prior = math.log(positives / (len(train) - positives))
    return lambda text: prior + sum(weights.get(word, 0) for word in text.lower().split())


if __name__ == "__main__":
    main()

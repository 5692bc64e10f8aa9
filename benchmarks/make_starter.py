"""Trains the starter model on ebm-nlp's crowd spans and nicta-piboso's labels, and writes it in place."""

import json
import time

from annotation.commands.progress import TerminalProgress
from benchmarks import _corpora as corpora
from benchmarks._harness import data_folder
from inference.encoders.presets import SMALL_BACKBONE
from inference.spans import model_folder
from inference.spans.model_folder import SHIPPED
from inference.spans.starter_training import LEARNING_RATE, train_starter

EPOCHS = 2
CREDIT = (
    "It learnt spans from EBM-NLP (Nye et al., ACL 2018), whose crowd workers marked them, and sentence "
    "roles from the NICTA-PIBOSO annotators' labels (Kim et al., BMC Bioinformatics 2011)."
)


def main() -> None:
    data, started = data_folder(__doc__), time.monotonic()
    examples = [
        example
        for record in corpora.with_crowd_spans(data)
        for example in corpora.examples_of(record, voted=False, marked=True)
    ]
    outlined = corpora.outlined(data, "train")
    tagger = train_starter(examples, outlined, SMALL_BACKBONE, EPOCHS, TerminalProgress())
    facts = {
        "backbone": SMALL_BACKBONE,
        "saw_span_labels": True,
        "knows_spans": tagger.elements,
        "credit": CREDIT,
        "epochs": EPOCHS,
        "learning_rate": LEARNING_RATE,
        "train_sentences": len(examples),
        "piboso_sentences": sum(map(len, outlined)),
    }
    model_folder.save(tagger, SHIPPED, facts, only_differences=True)
    megabytes = sum(path.stat().st_size for path in SHIPPED.iterdir()) / 1e6
    print(json.dumps({"megabytes": round(megabytes, 1), "train_seconds": round(time.monotonic() - started)}))


if __name__ == "__main__":
    main()

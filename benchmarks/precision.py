"""The starter in fp32, bf16 and int8 on a CPU: its speed, and its F1 against ebm-nlp's dev spans."""

import json
import time
import warnings
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import torch
from more_itertools import sliced
from torch.ao import quantization

from benchmarks import _corpora as corpora
from benchmarks._harness import data_folder, score
from inference.spans import model_folder
from inference.spans.base import SplitText
from inference.spans.decoding import PAPER_LIMITS
from inference.spans.model_folder import SHIPPED
from inference.spans.one_pass import TEXTS_AT_ONCE, Tagger


def main() -> None:
    data, figures = data_folder(__doc__), {}
    records = corpora.records(data, "ebm-nlp/dev")
    model = cast(Tagger, model_folder.load(SHIPPED)).cpu()
    model.device = torch.device("cpu")
    for precision in ("fp32", "bf16", "int8"):
        model.bf16 = precision == "bf16"
        if precision == "int8":
            # PyTorch warns that this is moving to another package.
            with warnings.catch_warnings(action="ignore"):
                layers = {torch.nn.Linear: quantization.per_channel_dynamic_qconfig}
                model.encoder = quantization.quantize_dynamic(model.encoder, layers)
        figures[precision] = _measure(data, model, records)
    print(json.dumps(figures))


def _measure(data: Path, model: Tagger, records: Sequence[dict[str, Any]]) -> dict[str, float]:
    texts = [SplitText(r["text"], [(s["start"], s["end"]) for s in r["sentences"]]) for r in records]
    started, batches = time.perf_counter(), sliced(texts, TEXTS_AT_ONCE["cpu"])
    results = [found for batch in batches for found in model.find_spans(batch, PAPER_LIMITS)]
    speed = len(texts) / (time.perf_counter() - started)
    with TemporaryDirectory() as scratch:
        output = Path(scratch, "out.jsonl")
        with output.open("w") as file:
            for record, found in zip(records, results, strict=True):
                spans = {key: [vars(span) for span in own] for key, own in found.spans.items()}
                print(json.dumps({"id": record["id"], "text": record["text"], "spans": spans}), file=file)
        f1 = score(data, "spans", data / "ebm-nlp/dev.jsonl.gz", output)["mean_f1"]
    return {"abstracts_per_second": round(speed, 1), "f1": f1}


if __name__ == "__main__":
    main()

"""What a user may choose about a model. Free of torch, so that forms and flags can share it."""

import os
from dataclasses import dataclass

ONE_PASS, MASKED = METHODS = ("one-pass", "masked")
# A model folder's own files.
CARD = "picolight.json"
HEADS = "heads.safetensors"
PIBOSO = "piboso.safetensors"
DIFFERENCES = "differences.safetensors"
MAX_EPOCHS = 100
MAX_SEED = 2**31 - 1


SMALL_BACKBONE = "sentence-transformers/all-MiniLM-L6-v2"
BIOMEDICAL_BACKBONE = "microsoft/BiomedNLP-BiomedBERT-base-uncased-abstract-fulltext"
BACKBONE_PRESETS = {
    SMALL_BACKBONE: "Small and quick, for a CPU",
    BIOMEDICAL_BACKBONE: "BiomedBERT, for a GPU",
    "bionlp/bluebert_pubmed_uncased_L-12_H-768_A-12": "BLUE, as in the Sent2Span paper",
}


def default_backbone(has_gpu: bool = False) -> str:
    return os.environ.get("PICOLIGHT_BACKBONE") or (BIOMEDICAL_BACKBONE if has_gpu else SMALL_BACKBONE)


@dataclass(frozen=True)
class TrainingSettings:
    backbone: str
    # None suits the number to the amount of data.
    epochs: int | None = None
    seed: int = 0
    method: str = METHODS[0]


@dataclass(frozen=True)
class SpanLimits:
    """The paper's M and K."""

    max_words: int = 10
    max_spans: int = 2


PAPER_LIMITS = {"population": SpanLimits(20), "intervention": SpanLimits(7), "outcome": SpanLimits(10)}


def default_limits(element: str) -> SpanLimits:
    return PAPER_LIMITS.get(element, SpanLimits())


RECALL_TARGET_PERCENT = 95
# Screening may stop once the stopping test's p-value is below this.
STOP_BELOW = 0.05


def embedder_name() -> str:
    """Empty where screening is to rank by words alone."""
    chosen = os.environ.get("PICOLIGHT_EMBEDDER") or SMALL_BACKBONE
    return "" if chosen.casefold() == "none" else chosen

"""A trained model on disk: JSON and safetensors alone, so that opening one never unpickles."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from inference.encoders import differences
from inference.encoders.backbones import fingerprint, load_backbone, load_pretrained
from inference.encoders.encoder import ElementModel, explaining_lack_of_memory, first_line
from inference.errors import ModelError
from inference.spans.classifier import SentenceClassifier
from inference.spans.settings import CARD, DIFFERENCES, HEADS, PIBOSO, SpanLimits, default_limits
from inference.spans.tagger import Tagger

FORMAT = 1
KINDS = {kind.method: kind for kind in (Tagger, SentenceClassifier)}


def save(model: ElementModel, folder: Path, facts: dict[str, Any], only_differences: bool = False) -> None:
    """`facts` says how the model was made. A model in the folder stays whole until the new one is written."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder) as scratch:
        _write(model, Path(scratch), facts, only_differences)
        for name in (CARD, PIBOSO, DIFFERENCES):
            (folder / name).unlink(missing_ok=True)
        # The card goes last: a folder without one is no model.
        for path in sorted(Path(scratch).iterdir(), key=lambda path: path.name == CARD):
            path.replace(folder / path.name)


def _write(model: ElementModel, folder: Path, facts: dict[str, Any], only_differences: bool) -> None:
    if only_differences:
        backbone, tokenizer = load_backbone(facts["backbone"])
        facts = facts | {"backbone_sha256": fingerprint(backbone, tokenizer)}
        save_file(differences.between(backbone, model.encoder), folder / DIFFERENCES)
    else:
        model.encoder.save_pretrained(folder)
        model.tokenizer.save_pretrained(folder)
    save_file(model.heads.state_dict(), folder / HEADS)
    if isinstance(model, Tagger) and model.piboso:
        save_file({name: value.half() for name, value in model.piboso.state_dict().items()}, folder / PIBOSO)
    card = {"format": FORMAT, "method": model.method, "elements": model.elements, **facts}
    (folder / CARD).write_text(json.dumps(card, indent=2) + "\n", encoding="utf-8")


def load(folder: Path) -> ElementModel:
    if not (folder / CARD).is_file():
        raise ModelError(f"{folder}: not a Picolight model folder, since it has no {CARD}")
    try:
        card = json.loads((folder / CARD).read_bytes())
        if card["format"] > FORMAT:
            raise ModelError(f"{folder}: made by a newer Picolight; upgrade to use it")
        with explaining_lack_of_memory():
            model = KINDS[card["method"]](*_encoder(folder, card), card["elements"])
        model.heads.load_state_dict(load_file(folder / HEADS))
        if isinstance(model, Tagger) and (folder / PIBOSO).exists():
            model.add_piboso().load_state_dict(load_file(folder / PIBOSO))
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise ModelError(f"{folder}: the model is damaged ({first_line(error)})") from error
    return model.eval()


def span_limits(folder: Path) -> dict[str, SpanLimits]:
    """For each element of a model that loads: its project's, or else the paper's."""
    card = json.loads((folder / CARD).read_bytes())
    try:
        own = {
            element: SpanLimits(int(limits["max_words"]), int(limits["max_spans"]))
            for element, limits in card.get("span_limits", {}).items()
        }
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError) as error:
        raise ModelError(f"{folder}: the model is damaged (its span_limits are not numbers)") from error
    return {element: own.get(element) or default_limits(element) for element in card["elements"]}


def _encoder(folder: Path, card: dict[str, Any]) -> tuple[Any, Any]:
    if not (folder / DIFFERENCES).exists():
        return load_pretrained(str(folder), use_safetensors=True)
    name = card["backbone"]
    encoder, tokenizer = load_backbone(name, use_safetensors=True)
    if "backbone_sha256" in card and fingerprint(encoder, tokenizer) != card["backbone_sha256"]:
        raise ModelError(
            f"The backbone “{name}” is not the one that this model was built on. "
            "Delete it from Hugging Face's cache or from PICOLIGHT_BACKBONES, and fetch it again."
        )
    differences.add(encoder, load_file(folder / DIFFERENCES))
    return encoder, tokenizer

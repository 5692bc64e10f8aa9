"""Where the starter model is, and what it knows. Free of torch, so that pages can ask."""

import json
import os
from functools import cache
from pathlib import Path
from typing import Any

from inference.errors import ModelError
from inference.spans.settings import CARD, DIFFERENCES, HEADS

SHIPPED = Path(__file__).with_name("starter_model")


def starter_folder() -> Path | None:
    chosen = os.environ.get("PICOLIGHT_STARTER") or str(SHIPPED)
    return None if chosen.casefold() == "none" else Path(chosen).expanduser()


def starter_card() -> dict[str, Any]:
    """Empty where the starter is switched off."""
    return _card(folder) if (folder := starter_folder()) else {}


def has_weights() -> bool:
    """Whether the files are there. It takes torch to tell whether they load."""
    folder = starter_folder()
    names = {path.name for path in folder.glob("*.safetensors")} if folder else set()
    return HEADS in names and any(name == DIFFERENCES or name.startswith("model") for name in names)


@cache
def _card(folder: Path) -> dict[str, Any]:
    try:
        return json.loads((folder / CARD).read_bytes())
    except (OSError, ValueError) as error:
        raise ModelError(f"{folder}: not a model folder. Check PICOLIGHT_STARTER.") from error

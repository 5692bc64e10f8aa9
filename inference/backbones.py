"""A folder of backbones by their hub names, for a host with no internet."""

import shutil
from pathlib import Path

from inference.encoder import PATH_LIKE, load_backbone
from inference.errors import ModelError


def download(name: str, backbones: Path) -> None:
    if PATH_LIKE.match(name) or ".." in name:
        raise ModelError(f"“{name}” is not a name on the hub, such as intfloat/e5-small-v2.")
    folder = backbones / name
    draft = folder.with_name(f"{folder.name}.part")
    for part in load_backbone(name, from_hub=True):
        part.save_pretrained(draft)
    shutil.rmtree(folder, ignore_errors=True)
    draft.rename(folder)

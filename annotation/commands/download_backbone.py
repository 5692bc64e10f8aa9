"""`picolight download-backbone`: fetches backbones into a folder, for a host with no internet."""

import sys
from collections.abc import Sequence
from pathlib import Path

from inference.encoders.backbones import download
from inference.encoders.presets import SMALL_BACKBONE, qa_model_name


def run(names: Sequence[str], output: Path) -> None:
    for name in names or [SMALL_BACKBONE, qa_model_name()]:
        print(f"Downloading {name}", file=sys.stderr)
        download(name, output)
    print(f"Copy {output} to each job worker's host, and name it in PICOLIGHT_BACKBONES.", file=sys.stderr)

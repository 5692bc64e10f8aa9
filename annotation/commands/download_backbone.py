import sys
from collections.abc import Sequence
from pathlib import Path

from inference.encoders.backbones import download
from inference.spans.settings import SMALL_BACKBONE


def run(names: Sequence[str], output: Path) -> None:
    for name in names or [SMALL_BACKBONE]:
        print(f"Downloading {name}", file=sys.stderr)
        download(name, output)
    print(f"Copy {output} to each worker's host, and name it in PICOLIGHT_BACKBONES.", file=sys.stderr)

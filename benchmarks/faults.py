"""Seeded faults during voting, import, training and extraction, and what they cost.

It runs real processes on servers of its own, with made-up abstracts and a tiny encoder. It fails if anything
was lost, duplicated or stuck.
"""

import argparse
import json
import os
import sys
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import django

from benchmarks._deployment import deployed
from benchmarks._installation import Installation
from benchmarks._servers import BROKERS
from tests import tiny

WORKERS = ("light", "training,extraction", "extraction")
MUST_BE_ZERO = ("lost", "duplicated", "stuck_jobs", "bad_models")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--broker", choices=BROKERS, default="redis", help="embedded is the laptop's default")
    parser.add_argument("--s3", action="store_true", help="keep files in SeaweedFS, and share no folder")
    parser.add_argument("--faults", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.s3 and options.broker == "embedded":
        parser.error("the embedded default keeps its files on disk")

    with ExitStack() as running:
        folder = Path(running.enter_context(TemporaryDirectory()))
        variables = _variables(folder)
        if options.broker == "embedded":
            servers = dict.fromkeys(("DATABASE_URL", "CELERY_BROKER_URL", "PICOLIGHT_S3_URL"), "")
            app = running.enter_context(Installation(folder, (), **variables, **servers))
        else:
            app = running.enter_context(
                deployed(True, options.broker, options.s3, workers=WORKERS, **variables)
            )
        app.create_admin()
        os.environ.update(app.environment, DJANGO_SETTINGS_MODULE="reviewapp.settings")
        django.setup()
        figures = import_module("benchmarks._faults.trial").run(app, options.faults, options.seed)
    print(json.dumps({"broker": options.broker, "storage": "s3" if options.s3 else "disk", **figures}))
    sys.exit(any(figures[name] for name in MUST_BE_ZERO))


def _variables(folder: Path) -> dict[str, str]:
    os.environ["OMP_NUM_THREADS"] = "1"
    tiny.save_backbone(folder / "backbone")
    tiny.save_starter(folder / "starter", str(folder / "backbone"))
    return {
        "PICOLIGHT_SETTINGS": "benchmarks._faults.settings",
        "FAULT_FILE": str(folder / "fault"),
        "PICOLIGHT_BACKBONE": str(folder / "backbone"),
        "PICOLIGHT_STARTER": str(folder / "starter"),
        "PICOLIGHT_EMBEDDER": "none",
        "PICOLIGHT_LEASE_SECONDS": "8",
        "PICOLIGHT_CHECKPOINT_SECONDS": "0",
    }


if __name__ == "__main__":
    main()

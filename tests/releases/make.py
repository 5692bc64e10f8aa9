"""Stores a small, made-up installation of this release, which every later one must open.

    python -m tests.releases.make NAME

writes `backup.zip`, `archive.zip` and `known.json`, which is what the installation said, into a folder NAME
beside this file. Make one just before a release, and never again once that is out.
"""

import json
import os
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import django
from django.core.management import call_command
from django.test.utils import setup_test_environment

from tests import tiny
from tests.pubmed import FakePubMed


def set_up(pubmed):
    """In the current folder, which keeps this machine's paths out of the model."""
    Path("data").mkdir()
    Path("data/secret-key").write_text("made-up-for-the-tests-of-stored-releases-and-never-used-elsewhere")
    for name in list(os.environ):
        if name.startswith("PICOLIGHT_") or name == "DATABASE_URL":
            del os.environ[name]
    os.environ.update(
        DJANGO_SETTINGS_MODULE="reviewapp.settings",
        CELERY_BROKER_URL="memory://localhost",
        HF_HUB_OFFLINE="1",
        PICOLIGHT_DATA="data",
        PICOLIGHT_STARTER="none",
        PICOLIGHT_EMBEDDER="none",
        PICOLIGHT_PUBMED_URL=pubmed.url,
    )
    django.setup()
    setup_test_environment()
    call_command("migrate", verbosity=0)
    tiny.save_backbone("backbone")


def main(name):
    folder = Path(__file__).resolve().parent / name
    with TemporaryDirectory() as scratch, chdir(scratch), FakePubMed() as pubmed:
        set_up(pubmed)
        from reviewapp.backups.saving import backup
        from tests.releases.contents import fill

        known, archive = fill(pubmed)
        folder.mkdir(exist_ok=True)
        (folder / "archive.zip").write_bytes(archive)
        (folder / "backup.zip").unlink(missing_ok=True)
        backup(folder / "backup.zip")
        (folder / "known.json").write_text(json.dumps(known, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:2]) if sys.argv[1:] else sys.exit(__doc__)

"""Backs up a large SQLite installation and restores it, by the commands.

With DATABASE_URL, it also moves to that PostgreSQL server and is backed up there. The abstracts are
EBM-NLP's, repeated, with their spans and concepts. Random bytes stand in for a model.
"""

import argparse
import json
import os
import sys
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import psutil
from django.conf import settings

from benchmarks._harness import data_folder
from benchmarks._in_process import throwaway_django
from benchmarks._installation import throwaway_database

MODEL_MB = 440


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--abstracts", type=int, default=100_000, help="default: 100000")
    data = data_folder(__doc__, parser)
    with TemporaryDirectory() as folder, throwaway_database() as postgres:
        scratch, archive = Path(folder), Path(folder, "backup.zip")
        os.environ.pop("DATABASE_URL", None)
        with throwaway_django():
            import_module("benchmarks._large_project").build(data, parser.parse_args().abstracts)
            _add_model(Path(settings.MEDIA_ROOT, "models", "large.zip"))
            steps = {"backup_sqlite": _measured("backup", archive, settings.DATA)}
        steps["restore_sqlite"] = _measured("restore", archive, scratch / "laptop")
        if postgres:
            steps["restore_postgres"] = _measured("restore", archive, scratch / "server", postgres)
            steps["backup_postgres"] = _measured(
                "backup", scratch / "again.zip", scratch / "server", postgres
            )
            if _counts(scratch / "again.zip") != _counts(archive):
                raise RuntimeError("PostgreSQL does not hold the rows that SQLite did")
        sizes = {
            "rows": sum(_counts(archive).values()),
            "sqlite_mb": (scratch / "laptop/picolight.sqlite3").stat().st_size // 10**6,
            "model_mb": MODEL_MB,
            "archive_mb": archive.stat().st_size // 10**6,
        }
    print(json.dumps(sizes | steps))


def _add_model(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.writelines(os.urandom(10**6) for _ in range(MODEL_MB))


def _measured(command: str, archive: Path, data: Path, database: str = "") -> dict[str, int]:
    """CPU time and memory are the command's own, without PostgreSQL's."""
    variables = os.environ | {"PICOLIGHT_DATA": str(data), "DATABASE_URL": database}
    started, cpu_seconds, peak = time.monotonic(), 0.0, 0
    arguments = [sys.executable, "-m", "reviewapp", command, archive]
    process = psutil.Popen(arguments, env=variables, stdout=sys.stderr)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            cpu_seconds, peak = sum(process.cpu_times()[:2]), max(peak, process.memory_info().rss)
        time.sleep(0.05)
    if process.returncode:
        raise RuntimeError(f"picolight {command} failed")
    seconds = time.monotonic() - started
    return {"seconds": round(seconds), "cpu_seconds": round(cpu_seconds), "peak_mb": peak // 10**6}


def _counts(archive: Path) -> dict[str, int]:
    with ZipFile(archive) as opened:
        tables = json.loads(opened.read("picolight-backup.json"))["tables"]
    return {name: table["rows"] for name, table in tables.items()}


if __name__ == "__main__":
    main()

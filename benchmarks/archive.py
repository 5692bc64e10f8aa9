"""Archives and restores projects of 10,000 and 100,000 abstracts through the running app.

The abstracts are EBM-NLP's, repeated under new titles. Times are the job worker's CPU seconds.
"""

import gzip
import json
import sys
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks._harness import data_folder
from benchmarks._installation import Installation, throwaway_database, wait_for

SIZES = (10_000, 100_000)
PATIENCE_SECONDS = 3600


def main() -> None:
    with gzip.open(data_folder(__doc__) / "ebm-nlp/train.jsonl.gz", "rt", encoding="utf-8") as lines:
        abstracts = [json.loads(line) for line in lines]
    figures = {}
    for size in SIZES:
        with TemporaryDirectory() as scratch, throwaway_database() as database:
            app = Installation(Path(scratch), PICOLIGHT_STARTER="none", DATABASE_URL=database)
            figures[size] = _round_trip(app, _repeated(abstracts, size, Path(scratch, "abstracts.jsonl")))
        print(size, figures[size], file=sys.stderr)
    print(json.dumps(figures))


def _repeated(abstracts: list[dict[str, Any]], size: int, path: Path) -> Path:
    with path.open("w", encoding="utf-8") as file:
        for number, abstract in enumerate(islice(cycle(abstracts), size)):
            # The number takes the place of the first letters, so the sentences stay where they are.
            text = f"{number:06}{abstract['text'][6:]}"
            sentences = [{"start": one["start"], "end": one["end"]} for one in abstract["sentences"]]
            print(json.dumps({"id": str(number), "text": text, "sentences": sentences}), file=file)
    return path


def _round_trip(app: Installation, records: Path) -> dict[str, Any]:
    with app, records.open("rb") as file:
        app.create_admin()
        project = f"projects/{app.api('POST', 'projects', json={'name': 'Large'})['id']}"
        source = app.api("POST", f"{project}/imports", files={"file": file})
        app.finished(f"{project}/imports/{source['id']}", PATIENCE_SECONDS)
    archive, packing = _measured(app, f"{project}/archives", dict)
    download = f"{project}/archives/{archive['id']}/download"
    restoration, restoring = _measured(
        app, "restorations", lambda: {"file": app.request("GET", download).content}
    )
    return {
        "rows": restoration["job"]["total"],
        "zip_mb": round(archive["size"] / 1e6),
        "archive": packing,
        "restore": restoring,
    }


def _measured(app: Installation, route: str, files: Callable[[], dict]) -> tuple[Any, dict[str, int]]:
    """After a restart, so that the job worker's memory is this job's alone."""
    with app:
        path = f"{route}/{app.api('POST', route, files=files())['id']}"
        wait_for(lambda: app.api("GET", path)["job"]["status"] != "waiting")
        (worker,) = (child for child in app.process.children() if "light" in child.cmdline())
        started, memory = sum(worker.cpu_times()[:2]), []

        def has_ended() -> bool:
            memory.append(worker.memory_info().rss)
            return bool(app.api("GET", path)["job"]["finished_at"])

        wait_for(has_ended, PATIENCE_SECONDS)
        seconds = sum(worker.cpu_times()[:2]) - started
        return app.finished(path), {"seconds": round(seconds), "peak_mb": round(max(memory) / 1e6)}


if __name__ == "__main__":
    main()

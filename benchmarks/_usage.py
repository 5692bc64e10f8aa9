"""What a deployment uses: time, memory and room in the database."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import psycopg2

from benchmarks._installation import Installation

SAMPLE_SECONDS = 0.1
IDLE_CPU_SECONDS = 0.1


@dataclass
class Usage:
    seconds: float = 0
    cpu_seconds: float = 0
    # Of the largest one process.
    peak_mb: int = 0


@contextmanager
def watching(part: psutil.Process) -> Iterator[Usage]:
    """A process and its children, for as long as the block runs."""
    usage, finished, family = Usage(), threading.Event(), [part, *part.children(recursive=True)]

    def sample() -> None:
        while True:
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    usage.peak_mb = max(usage.peak_mb, process.memory_info().rss // 10**6)
            if finished.wait(SAMPLE_SECONDS):
                return

    sampler = threading.Thread(target=sample)
    sampler.start()
    started, cpu_before = time.perf_counter(), _cpu_seconds(family)
    try:
        yield usage
        usage.seconds = round(time.perf_counter() - started, 2)
        usage.cpu_seconds = round(_cpu_seconds(family) - cpu_before, 2)
    finally:
        finished.set()
        sampler.join()


def is_idle(part: psutil.Process) -> bool:
    with watching(part) as usage:
        time.sleep(2)
    return usage.cpu_seconds < IDLE_CPU_SECONDS


def _cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes if process.is_running())


def database_bytes(app: Installation) -> int:
    """With its indexes, and without its write-ahead log."""
    if url := app.environment.get("DATABASE_URL"):
        with closing(psycopg2.connect(url)) as server, server.cursor() as cursor:
            cursor.execute("SELECT pg_database_size(current_database())")
            return cursor.fetchone()[0]
    with closing(sqlite3.connect(Path(app.environment["PICOLIGHT_DATA"], "picolight.sqlite3"))) as file:
        size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return file.execute(size).fetchone()[0]

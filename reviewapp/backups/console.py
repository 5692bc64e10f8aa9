"""What a backup, a restore or an upgrade tells the person who runs it, on stderr."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.db import Error as DatabaseError
from tqdm import tqdm

from reviewapp.errors import Refusal
from reviewapp.operations import full_disk


def say(news: str) -> None:
    tqdm.write(news, file=sys.stderr)


def bar(title: str, total: int, unit: str = "B") -> tqdm:
    # A log keeps every redrawing, so it gets few.
    seconds = 1 if sys.stderr.isatty() else 10
    return tqdm(desc=title, total=total, unit=unit, unit_scale=True, delay=1, mininterval=seconds)


@contextmanager
def explained(work: str, *targets: Path) -> Iterator[None]:
    """Turns a full disk or a lost connection into one line, with no traceback."""
    try:
        yield
    except (OSError, DatabaseError) as error:
        raise Refusal(f"The {work} failed: {cause_of(error, *targets)}") from error


def cause_of(error: Exception, *targets: Path) -> str:
    """An error in one line. `targets` are where the work writes, besides the installation's own folders."""
    return full_disk.explanation(error, *targets) or str(error).strip().partition("\n")[0]

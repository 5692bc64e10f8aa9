"""Fetches MeSH's descriptors from the US National Library of Medicine."""

from collections.abc import Callable
from http import HTTPStatus
from http.client import HTTPException, IncompleteRead
from typing import IO
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from django.conf import settings
from django.utils import timezone

from annotation.formats.limits import MAX_FILE_BYTES
from reviewapp.errors import Refusal

TIMEOUT_SECONDS = 30
CHUNK_BYTES = 1 << 18
INSTEAD = "Try again later, or download the file yourself and upload it."

Progress = Callable[[int, int], None]


def download_mesh(into: IO[bytes], progress: Progress) -> str:
    """Returns its year, if the address has one. The folder holds one edition, and the next comes early."""
    this_year = timezone.now().year
    years = map(str, range(this_year + 1, this_year - 2, -1)) if "{year}" in settings.MESH_URL else [""]
    for year in years:
        address = settings.MESH_URL.replace("{year}", year)
        try:
            if _fetch(address, into, progress):
                return year
        except HTTPError as error:
            if error.code != HTTPStatus.NOT_FOUND:
                raise Refusal(f"{address} answered with error {error.code}. {INSTEAD}") from error
        except (OSError, HTTPException, ValueError) as error:
            cause = (
                "it was cut short" if isinstance(error, IncompleteRead) else getattr(error, "reason", error)
            )
            raise Refusal(f"MeSH could not be fetched from {address} ({cause}). {INSTEAD}") from error
    raise Refusal(f"MeSH is not at {settings.MESH_URL}. {INSTEAD}")


def _fetch(address: str, into: IO[bytes], progress: Progress) -> bool:
    with urlopen(Request(address, headers={"User-Agent": "Picolight"}), timeout=TIMEOUT_SECONDS) as reply:
        # A missing file can lead to a page that says so, with the status of a success.
        if reply.headers.get_content_type() == "text/html":
            return False
        total = int(reply.headers.get("Content-Length", 0))
        while chunk := reply.read1(CHUNK_BYTES):
            into.write(chunk)
            if max(total, into.tell()) > MAX_FILE_BYTES:
                raise Refusal(f"{address} is larger than {MAX_FILE_BYTES:,} bytes.")
            progress(into.tell(), total)
    if into.tell() < total:
        raise IncompleteRead(b"")
    return True

"""How much an archive may hold. docs/archives.md states the same figures."""

from reviewapp.errors import Refusal

# Under the web server's own limit, so that a near miss gets the form's explanation.
MAX_UPLOAD_BYTES = 1_900_000_000
MAX_UNPACKED_BYTES = 100_000_000_000
# Unpacked size over packed. At the level that `packing` uses, zlib never gets past 230.
MAX_RATIO = 250
BYTES_AT_ANY_RATIO = 10_000_000
MAX_ROWS = 200_000_000
MAX_ROW_BYTES = 64_000_000
MAX_PEOPLE = 10_000
# For the manifest, a zip's list of its files and a model's settings, which are each read whole.
MAX_INDEX_BYTES = 16_000_000


def require(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise Refusal(f"This archive is over the limit of {limit:,} {what}.")

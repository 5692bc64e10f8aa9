"""Picolight's own settings, with a storage that fails when it is told to."""

from reviewapp.settings import *  # noqa: F403
from reviewapp.settings import STORAGES

_kind = "Bucket" if "OPTIONS" in STORAGES["default"] else "Disk"
STORAGES["default"]["BACKEND"] = f"benchmarks._faults.storage.Faulty{_kind}"

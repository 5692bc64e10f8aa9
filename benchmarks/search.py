"""Search pages against the plain list page, in a project of 100,000 abstracts with MeSH loaded.

It runs on SQLite, or in a throwaway database on DATABASE_URL's server.
"""

import argparse
import json
import re
import sys
import time
from importlib import import_module
from statistics import median
from typing import Any

from django.db import connection
from django.test import Client

from benchmarks._harness import data_folder
from benchmarks._in_process import throwaway_django

ROUNDS = 11
PICO = {
    "narrow": "population=heart+attack&intervention=placebo&outcome=death",
    "middling": "population=cardiovascular+diseases&intervention=placebo&outcome=blood+pressure",
    "broad": "population=neoplasms",
    "unlinked_words": "outcome=score",
    "concept_or_words": "intervention=celecoxib+or+rofecoxib",
    "broadest": "population=age+groups&intervention=organic+chemicals&intervention=heterocyclic+compounds",
}
PAGES = {
    "list": "review/",
    **{f"pico_{name}": f"search/?{query}" for name, query in PICO.items()},
    "everything": "search/",
    "rare_words": "search/?text=postoperative+nausea",
    "common_word": "search/?text=patients",
    "pico_and_words": f"search/?{PICO['broad']}&text=double-blind",
    "map_broad": f"search/map/?{PICO['broad']}",
    "map_everything": "search/map/",
}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--abstracts", type=int, default=100_000)
    data = data_folder(__doc__, parser)
    with throwaway_django():
        project = import_module("benchmarks._large_project").build(data, parser.parse_args().abstracts)
        figures = measure(project)
    print(json.dumps(figures))


def measure(project: Any) -> dict[str, Any]:
    """Whole pages, with their facets. They take turns, so that a busy moment slows all alike."""
    print("Timing the pages", file=sys.stderr)
    browser = Client(headers={"Host": "localhost"})
    browser.force_login(project.memberships.get().user)
    seconds: dict[str, list[float]] = {name: [] for name in PAGES}
    records = {}
    for _ in range(ROUNDS):
        for name, path in PAGES.items():
            started = time.perf_counter()
            reply = browser.get(f"/projects/{project.id}/{path}")
            seconds[name].append(time.perf_counter() - started)
            if reply.status_code != 200:
                sys.exit(f"{path} gave {reply.status_code}")
            records[name] = re.findall(r"([\d,]+) records?\s", reply.text)
    times = {name: median(own) for name, own in seconds.items()}
    plain = times.pop("list")
    return {
        "database": connection.vendor,
        "abstracts": project.documents.count(),
        "list_ms": round(1000 * plain),
        **{
            name: {
                "records": int(records[name][0].replace(",", "")),
                "ms": round(1000 * took),
                "ratio": round(took / plain, 2),
            }
            for name, took in times.items()
        },
        "worst_pico_ratio": round(max(times[f"pico_{name}"] for name in PICO) / plain, 2),
    }


if __name__ == "__main__":
    main()

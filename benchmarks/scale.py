"""How pages and jobs slow down from 10,000 abstracts to 100,000, with ten votes for each abstract.

Each size has a deployment of its own. Jobs are timed one at a time, and the pages take turns.
"""

import argparse
import json
import random
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median, quantiles
from typing import Any

from benchmarks._corpora import with_crowd_spans
from benchmarks._deployment import Deployment, deployed
from benchmarks._distinct_abstracts import ris_records
from benchmarks._harness import data_folder
from benchmarks._installation import wait_for
from benchmarks._servers import BROKERS
from benchmarks._usage import Usage, database_bytes, is_idle, watching
from benchmarks._visitors import CrowdWorker, Member

GROWTH = 10
VOTES_PER_ABSTRACT = 10
PATIENCE_SECONDS = 3600
ROUNDS, SEARCH_ROUNDS = 60, 7
SECONDS_BETWEEN_VOTES = 0.25
SEARCHES = {
    "narrow": "population=heart+attack&intervention=placebo&outcome=death",
    "broad": "population=neoplasms",
    "words": "text=postoperative+nausea",
}
WORKER = "worker-0"

# By name, what to do once. It returns the milliseconds that it took.
Actions = dict[str, Callable[[], float]]


class Site:
    """One size's deployment, with its one project."""

    def __init__(self, app: Deployment, abstracts: int) -> None:
        self.app, self.abstracts, self.votes = app, abstracts, abstracts * VOTES_PER_ABSTRACT
        app.create_admin()
        self.project = f"projects/{app.api('POST', 'projects', json={'name': 'Scale'})['id']}"
        self.jobs: dict[str, Usage] = {}
        self.bytes: dict[str, int] = {}

    def import_abstracts(self, originals: Sequence[dict[str, Any]]) -> None:
        """The first goes ahead, so that the seconds spent loading the sentence splitter flatter no ratio."""
        records = ris_records(originals)
        first, rest = next(records).encode(), "".join(islice(records, self.abstracts - 1)).encode()
        self._renew_worker()
        self._import(first)
        with watching(self.app.parts[WORKER]) as self.jobs["import"]:
            self._import(rest)
        self.bytes |= {"file": len(first + rest), "imported": database_bytes(self.app)}

    def _import(self, content: bytes) -> None:
        source = self.app.api("POST", f"{self.project}/imports", files={"file": ("abstracts.ris", content)})
        source = self.app.finished(f"{self.project}/imports/{source['id']}", PATIENCE_SECONDS)
        if source["duplicates"] or source["rejected"]:
            raise RuntimeError(f"Not every abstract was added: {source}")

    def fill(self, data: Path) -> None:
        for step, argument in (("highlights", data), ("votes", self.votes)):
            command = [sys.executable, "-m", "benchmarks._filling", step, str(argument)]
            environment = self.app.environment | {"DJANGO_SETTINGS_MODULE": "reviewapp.settings"}
            subprocess.run(command, env=environment, cwd=self.app.folder, check=True)
            self.bytes[step] = database_bytes(self.app)

    def aggregate(self) -> None:
        self._renew_worker()
        with watching(self.app.parts[WORKER]) as self.jobs["aggregation"]:
            number = self.app.api("POST", f"{self.project}/snapshots")["number"]
            snapshot = self.app.finished(f"{self.project}/snapshots/{number}", PATIENCE_SECONDS)
        if snapshot["votes"] != self.votes:
            raise RuntimeError(f"{snapshot['votes']:,} votes were aggregated, not {self.votes:,}")
        self.targets = sum(counts["sentences"] for counts in snapshot["counts"].values())
        self.bytes["snapshot"] = database_bytes(self.app)

    def export(self) -> None:
        """Every abstract with its spans, and then every target."""
        member = Member(self.app, self.project)
        files = {"evidence/exports/spans.jsonl": self.abstracts, "targets/1/export/": self.targets}
        with watching(self.app.parts["web"]) as self.jobs["export"]:
            for path, least_lines in files.items():
                reply = member.fetch("GET", member.home + path, stream=True)
                lines = sum(chunk.count(b"\n") for chunk in reply.iter_content(2**16))
                if lines < least_lines:
                    raise RuntimeError(f"{path} has {lines:,} lines, not {least_lines:,}")

    def _renew_worker(self) -> None:
        """So that its memory is the next job's own. Its start is no part of that job's time."""
        self.app.kill(WORKER)
        self.app.start_parts(WORKER)
        wait_for(lambda: is_idle(self.app.parts[WORKER]))

    def campaign(self) -> dict[str, Any]:
        return self.app.api("GET", f"{self.project}/campaigns")["results"][0]

    def pages(self) -> Actions:
        member, campaign, chance = Member(self.app, self.project), self.campaign(), random.Random(0)
        newcomer, regular = CrowdWorker(campaign["link"]), CrowdWorker(campaign["link"])
        return {
            "next_sentence": member.next_sentence,
            "vote": member.vote,
            "campaign_next_sentences": newcomer.join,
            "campaign_vote": regular.vote,
            "review": lambda: member.open(f"review/{chance.randint(1, self.abstracts)}/", "Trial card"),
            "list": lambda: member.open("review/", f"of {self.abstracts:,}"),
            "overview": lambda: member.open("", "with decisions"),
            "campaign_dashboard": lambda: member.open(f"campaigns/{campaign['id']}/", "Questions finished"),
        }

    def searches(self) -> Actions:
        member = Member(self.app, self.project)
        return {name: partial(member.open, f"search/?{query}", "record") for name, query in SEARCHES.items()}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--abstracts", type=int, default=100_000, help="the larger size; default: 100000")
    parser.add_argument("--sqlite", action="store_true", help="the embedded database and broker")
    parser.add_argument("--broker", choices=BROKERS, help="default: redis, or embedded with --sqlite")
    data = data_folder(__doc__, parser).resolve()
    options = parser.parse_args()
    if options.abstracts < 2_000:
        parser.error("--abstracts must be at least 2000, or the smaller campaign runs out of sentences")
    broker = options.broker or ("embedded" if options.sqlite else "redis")
    with ExitStack() as running:
        # With no worker for extraction, the model never runs.
        sites = [
            Site(running.enter_context(deployed(not options.sqlite, broker, workers=["light"])), size)
            for size in (options.abstracts // GROWTH, options.abstracts)
        ]
        prepare(sites, data)
        figures = measure(sites)
    print(json.dumps({"database": "sqlite" if options.sqlite else "postgresql", "broker": broker, **figures}))


def prepare(sites: Sequence[Site], data: Path) -> None:
    originals = with_crowd_spans(data)
    for site in sites:
        _say(f"Importing {site.abstracts:,} abstracts")
        site.import_abstracts(originals)
    _say("Filling in highlights, decisions and votes")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda site: site.fill(data), sites))
    for site in sites:
        _say(f"Aggregating {site.votes:,} votes, and exporting")
        site.aggregate()
        site.export()


def measure(sites: Sequence[Site]) -> dict[str, Any]:
    """Each list of figures has the smaller size first."""
    with ExitStack() as running:
        webs = [running.enter_context(watching(site.app.parts["web"])) for site in sites]
        _say("Timing the searches")
        searches = _in_turns([site.searches() for site in sites], SEARCH_ROUNDS)
        _say("Timing the pages, while votes arrive")
        for site in sites:
            running.enter_context(_votes_arriving(site.campaign()["link"]))
        pages = _in_turns([site.pages() for site in sites], ROUNDS)
    jobs = {name: _compared(*(site.jobs[name] for site in sites)) for name in sites[0].jobs}
    return {
        "abstracts": [site.abstracts for site in sites],
        "votes": [site.votes for site in sites],
        "page_ratio": max(page["ratio"] for page in pages.values()),
        "job_ratio": max(job["ratio"] for job in jobs.values()),
        "pages": pages,
        "jobs": jobs,
        "search": searches,
        "web_peak_mb": [web.peak_mb for web in webs],
        "import_file_mb": [site.bytes["file"] // 10**6 for site in sites],
        "database_mb": [site.bytes["snapshot"] // 10**6 for site in sites],
        "database_bytes_per": _bytes_per_unit(*sites),
    }


def _bytes_per_unit(small: Site, large: Site) -> dict[str, int]:
    """From the difference between the sizes, which leaves out what is fixed, such as MeSH."""
    more = {step: large.bytes[step] - small.bytes[step] for step in large.bytes}
    abstracts = large.abstracts - small.abstracts
    return {
        "imported_abstract": more["imported"] // abstracts,
        "abstracts_highlights": (more["highlights"] - more["imported"]) // abstracts,
        "campaign_vote": (more["votes"] - more["highlights"]) // (large.votes - small.votes),
        "target": (more["snapshot"] - more["votes"]) // (large.targets - small.targets),
    }


def _in_turns(sizes: Sequence[Actions], rounds: int) -> dict[str, dict[str, Any]]:
    """So that a busy moment slows both sizes alike. A first round warms up, and is not counted."""
    times: dict[str, list[list[float]]] = defaultdict(lambda: [[], []])
    for turn in range(rounds + 1):
        for name in sizes[0]:
            for size in (0, 1) if turn % 2 else (1, 0):
                times[name][size].append(sizes[size][name]())
    return {
        name: {
            "median_ms": [round(median(own[1:]), 1) for own in (small, large)],
            "p95_ms": [round(quantiles(own[1:], n=20, method="inclusive")[-1], 1) for own in (small, large)],
            "ratio": round(median(large[1:]) / median(small[1:]), 2),
        }
        for name, (small, large) in times.items()
    }


@contextmanager
def _votes_arriving(link: str) -> Iterator[None]:
    finished, worker = threading.Event(), CrowdWorker(link)

    def keep_voting() -> None:
        while not finished.wait(SECONDS_BETWEEN_VOTES):
            worker.vote()

    with ThreadPoolExecutor(1) as pool:
        voting = pool.submit(keep_voting)
        try:
            yield
        finally:
            finished.set()
        voting.result()


def _compared(small: Usage, large: Usage) -> dict[str, Any]:
    both = {name: [value, vars(large)[name]] for name, value in vars(small).items()}
    return both | {"ratio": round(large.seconds / small.seconds, 2)}


def _say(news: str) -> None:
    print(f"{time.strftime('%H:%M:%S')}  {news}", file=sys.stderr)


if __name__ == "__main__":
    main()

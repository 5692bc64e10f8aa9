"""200 campaign workers who each answer every two seconds, and 10 reviewers, for a minute.

A vote's time is compared with the floor's: a request that only stores one row. Both wait in the same queues,
which brings that ratio closer to 1. So each then runs alone, for the CPU time that one request costs.

On SQLite everyone then goes on while a file of votes is imported, and while that import is undone. So a run
on PostgreSQL is followed by one on SQLite, for those figures. The database, the broker, gunicorn, a job
worker and the scheduler are its own throwaway processes.
"""

import argparse
import json
import random
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median, quantiles
from threading import Event
from typing import Any

import psutil

from benchmarks._browser import Browser
from benchmarks._campaign import (
    SECONDS_PER_ANSWER,
    OpenCampaign,
    SimulatedWorker,
    Timings,
    open_campaign,
    schedule,
)
from benchmarks._corpora import records
from benchmarks._deployment import Deployment, deployed
from benchmarks._harness import data_folder
from benchmarks._installation import wait_for
from benchmarks._servers import BROKERS

ABSTRACTS = 3000
# Each has some 70 votes.
VOTED_ABSTRACTS = 1000
REVIEWERS = 10
SECONDS_PER_REVIEWERS_STEP = 3
CORRECTIONS_PER_ABSTRACT = 4
# For everyone's thread to start.
LEAD_SECONDS = 0.25
# For each reviewer's session. They keep a worker's pace, so that both meet the same queues.
FLOOR_VISITORS = 2
# How long votes, and then the floor, run alone. In ten answers every worker has their batch refilled once.
ALONE_SECONDS = 10 * SECONDS_PER_ANSWER
SUGGESTED_SPAN = re.compile(r'class="span \w+ suggested" data-span="(\d+)-(\d+)-(\d+)"')

# Where someone's times go, the seconds between their acts, and the act.
Actor = tuple[Timings, int, Callable[[], object]]


class SimulatedReviewer:
    """Looks at the list, opens an abstract, corrects a few of its spans, and starts again."""

    def __init__(self, browser: Browser, project: str, documents: list[int], chance: random.Random) -> None:
        self.browser, self.list, self.documents, self.chance = (
            browser,
            f"/{project}/review/",
            documents,
            chance,
        )
        steps = [self._list, self._open, *[self._correct] * CORRECTIONS_PER_ABSTRACT]
        self.steps = cycle(steps[(first := chance.randrange(len(steps))) :] + steps[:first])
        # As (document, element, start, end, verdict).
        self.acknowledged: list[tuple[Any, ...]] = []
        self._open()

    def step(self) -> None:
        next(self.steps)()

    def _list(self) -> None:
        self.browser.get(self.list)

    def _open(self) -> None:
        self.document = self.documents.pop()
        self.page = self.browser.get(f"{self.list}{self.document}/")

    def _correct(self) -> None:
        if not (suggested := SUGGESTED_SPAN.findall(self.page)):
            return self._open()
        element, start, end = self.chance.choice(suggested)
        keys = json.loads(re.findall(r'id="state"[^>]*>(.*?)</script>', self.page)[0])["elements"]
        verdict = self.chance.choice(["accepted", "rejected"])
        change = {
            "element": keys[element],
            "start": start,
            "end": end,
            "verdict": verdict,
            "was": "suggested",
        }
        self.page = self.browser.save(f"{self.list}{self.document}/", changes=json.dumps([change]))
        return self.acknowledged.append((self.document, int(element), int(start), int(end), verdict))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--broker", choices=BROKERS, default=BROKERS[0], help="default: %(default)s")
    parser.add_argument("--sqlite", action="store_true", help="in place of PostgreSQL")
    parser.add_argument("--workers", type=int, default=200, help="default: %(default)s")
    parser.add_argument("--seconds", type=int, default=60, help="default: %(default)s")
    data = data_folder(__doc__, parser)
    options = parser.parse_args()
    if options.workers < 1 or options.seconds < 2 * SECONDS_PER_REVIEWERS_STEP:
        parser.error(f"give at least one worker and {2 * SECONDS_PER_REVIEWERS_STEP} seconds")
    figures = _run(data, options, sqlite=options.sqlite)
    if not options.sqlite:
        on_sqlite = _run(data, options, sqlite=True)
        figures |= {"p95_during_import_ratio": on_sqlite["p95_during_import_ratio"], "sqlite": on_sqlite}
    print(json.dumps(figures))


def _run(data: Path, options: argparse.Namespace, sqlite: bool) -> dict[str, Any]:
    with deployed(
        postgres=not sqlite,
        broker=options.broker,
        workers=["light,training,extraction"],
        PICOLIGHT_SETTINGS="benchmarks._load_site.settings",
        PICOLIGHT_STARTER="none",
        PICOLIGHT_PEOPLE_PER_ADDRESS=str(max(300, options.workers)),
    ) as app:
        database = "sqlite" if sqlite else "postgresql"
        print(f"Preparing a campaign on {ABSTRACTS:,} abstracts, in {database}", file=sys.stderr)
        campaign = open_campaign(app, records(data, "ebm-nlp/train")[:ABSTRACTS])
        figures = _measure(app, campaign, data, options.workers, options.seconds, with_import=sqlite)
    return {"database": database, "broker": options.broker} | figures


def _measure(
    app: Deployment, campaign: OpenCampaign, data: Path, crowd: int, seconds: int, with_import: bool
) -> dict[str, Any]:
    prepared = _backstage(app, f"prepare({str(data.resolve())!r}, {REVIEWERS})")
    print(f"{crowd} workers are joining", file=sys.stderr)
    workers = [SimulatedWorker(campaign, random.Random(seed)) for seed in range(crowd)]
    reviewers = [
        SimulatedReviewer(
            Browser(app.url, sessionid=session), campaign.project, documents, random.Random(number)
        )
        for number, session in enumerate(prepared["sessions"])
        if (documents := prepared["documents"][number::REVIEWERS])
    ]

    def floor_visits(count: int) -> list[Callable[[], object]]:
        visitors = (Browser(app.url, **one.browser.cookies) for one in islice(cycle(reviewers), count))
        return [partial(visitor.exchange, "/floor/", {}) for visitor in visitors]

    floors = floor_visits(len(reviewers) * FLOOR_VISITORS)

    def everyone(votes: Timings, reviews: Timings, floor: Timings) -> list[Actor]:
        return [
            *((votes, SECONDS_PER_ANSWER, worker.answer) for worker in workers),
            *((reviews, SECONDS_PER_REVIEWERS_STEP, reviewer.step) for reviewer in reviewers),
            *((floor, SECONDS_PER_ANSWER, act) for act in floors),
        ]

    print(f"They and {REVIEWERS} reviewers work for {seconds} seconds", file=sys.stderr)
    votes, reviews, floor = Timings(), Timings(), Timings()
    cpu_before = _cpu_seconds(_everything(app))
    took = _run_together(seconds, everyone(votes, reviews, floor))
    figures = {
        "votes": len(votes.milliseconds),
        "corrections": sum(len(reviewer.acknowledged) for reviewer in reviewers),
        "votes_per_second": round(len(votes.milliseconds) / took, 1),
        **_spread("vote", votes),
        **_spread("floor", floor),
        **_spread("review", reviews),
        "vote_vs_floor": round(median(votes.milliseconds) / median(floor.milliseconds), 2),
        "cores_used": round((_cpu_seconds(_everything(app)) - cpu_before) / took, 2),
    }
    failures = votes.failures + reviews.failures + floor.failures

    print("The workers go on alone, and then as many visitors to the floor", file=sys.stderr)
    answers: list[Callable[[], object]] = [worker.answer for worker in workers]
    # As many of each, so that the servers' idle work weighs the same on both.
    for name, acts in (("vote", answers), ("floor", floor_visits(crowd))):
        alone = Timings()
        figures |= _cpu_per_request(app, name, [(alone, SECONDS_PER_ANSWER, act) for act in acts], seconds)
        failures += alone.failures

    for name, job in _import_and_undo(app, data) if with_import else ():
        print(f"They go on during the {name} of {VOTED_ABSTRACTS:,} abstracts with votes", file=sys.stderr)
        votes, others = Timings(), Timings()
        took = _run_together(2 * seconds, everyone(votes, others, others), job)
        figures |= _spread(f"vote_during_{name}", votes) | {f"{name}_seconds": round(took)}
        ratio = figures[f"vote_during_{name}_p95_ms"] / figures["vote_p95_ms"]
        figures[f"p95_during_{name}_ratio"] = round(ratio, 2)
        failures += votes.failures + others.failures

    for failure, count in Counter(failures).most_common(10):
        print(f"{count} × {failure}", file=sys.stderr)
    stored = _backstage(app, "report()")
    lost = _missing(workers, stored["answers"]) + _missing(reviewers, stored["corrections"])
    return figures | {"errors": len(failures), "lost": lost}


def _import_and_undo(app: Deployment, data: Path) -> Iterator[tuple[str, Callable[[], None]]]:
    """Yields each job as it begins, with a wait for its end. It has its own project, to spare the others."""
    project = f"projects/{app.api('POST', 'projects', json={'name': 'Votes'})['id']}"
    lines = "\n".join(map(json.dumps, records(data, "pico-data/train")[:VOTED_ABSTRACTS]))

    def begun(job: dict[str, Any]) -> Callable[[], None]:
        read = partial(app.api, "GET", f"{project}/jobs/{job['id']}")
        wait_for(lambda: read()["status"] != "waiting", seconds=900)

        def finish() -> None:
            wait_for(lambda: read()["finished_at"], seconds=900)
            if read()["status"] != "done":
                raise RuntimeError(read()["log"])

        return finish

    source = app.api("POST", f"{project}/imports", files={"file": ("votes.jsonl", lines)})
    yield "import", begun(source["job"])
    yield "undo", begun(app.api("POST", f"{project}/imports/{source['id']}/undo"))


def _run_together(seconds: int, people: list[Actor], job: Callable[[], None] | None = None) -> float:
    """Has people act at their own pace, and returns the seconds to the last reply.

    With a `job`, no request is sent that is due after its end.
    """
    start, chance, ended, ended_at = time.monotonic() + LEAD_SECONDS, random.Random(0), Event(), 0.0

    def until_the_end(moments: list[float]) -> Iterator[float]:
        for due in moments:
            if ended.wait(max(0, due - time.monotonic())) and due > ended_at:
                return
            yield due

    with ThreadPoolExecutor(len(people)) as pool:
        running = [
            pool.submit(
                timings.follow, until_the_end(list(schedule(start, seconds // gap, gap, chance))), act
            )
            for timings, gap, act in people
        ]
        if job:
            try:
                job()
            finally:
                ended_at = time.monotonic()
                ended.set()
    for one in running:
        one.result()
    return time.monotonic() - start


def _backstage(app: Deployment, call: str) -> Any:
    done = app.run("manage", "shell", "-c", f"from benchmarks._load_site import backstage; backstage.{call}")
    return json.loads(done.stdout.splitlines()[-1])


def _missing(people: Iterable[SimulatedWorker | SimulatedReviewer], stored: list[list[Any]]) -> int:
    return len({given for person in people for given in person.acknowledged} - set(map(tuple, stored)))


def _spread(name: str, timings: Timings) -> dict[str, float]:
    if len(timings.milliseconds) < 2:
        sys.exit(f"Too few {name} requests succeeded to measure.")
    cuts = quantiles(timings.milliseconds, n=100, method="inclusive")
    return {
        f"{name}_{label}_ms": round(cuts[cut - 1], 1)
        for label, cut in (("median", 50), ("p95", 95), ("p99", 99))
    }


def _cpu_per_request(app: Deployment, name: str, people: list[Actor], seconds: int) -> dict[str, float]:
    """The CPU time of the web processes, which includes SQLite's, and of PostgreSQL's server.

    The server's also includes what it does meanwhile for the scheduler and for jobs.
    """
    parts = {"web": app.parts["web"]} | {
        part: server.process for part, server in app.servers.items() if part == "database"
    }
    before = {part: _cpu_seconds([process]) for part, process in parts.items()}
    _run_together(min(seconds, ALONE_SECONDS), people)
    if not (requests := len(people[0][0].milliseconds)):
        sys.exit(f"No {name} request succeeded to measure.")
    return {
        f"{name}_{part}_cpu_ms": round(1000 * (_cpu_seconds([process]) - before[part]) / requests, 2)
        for part, process in parts.items()
    }


def _everything(app: Deployment) -> list[psutil.Process]:
    return [*app.parts.values(), *(server.process for server in app.servers.values())]


def _cpu_seconds(roots: Iterable[psutil.Process]) -> float:
    """The CPU time so far of these processes and their children, even those that have ended."""
    total = 0.0
    for root in roots:
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
    return total


if __name__ == "__main__":
    main()

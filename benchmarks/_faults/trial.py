"""Injects the faults one by one, each while its activity is under way."""

import random
import sys
import time
from contextlib import suppress
from itertools import cycle, islice

from benchmarks._faults.activities import ACTIVITIES, Activities
from benchmarks._faults.audit import audit
from benchmarks._faults.injection import Injector
from benchmarks._installation import Installation, wait_for
from reviewapp.jobs.models import ACTIVE, Job, Status

PATIENCE_SECONDS = 240
# A job that ends before its fault comes is started again.
TRIES_TO_CATCH = 5


def run(app: Installation, faults: int, seed: int) -> dict[str, int]:
    chance, activities = random.Random(seed), Activities(app, faults)
    _settle()
    activities.start("training")
    people = activities.people()
    _settle()
    injector, injected = Injector(app, activities, people, chance), 0
    with people.at_work():
        people.wait_for_more()
        for kind, activity in plan(list(injector.kinds), faults, chance):
            started, job = time.monotonic(), _catch_in_the_act(activities, activity, chance.uniform(0.1, 0.5))
            injector.kinds[kind](job)
            injected += 1
            people.wait_for_more()
            has_settled = _settle()
            print(f"{injected}. {activity}: {kind} ({time.monotonic() - started:.0f} s)", file=sys.stderr)
            if not has_settled:
                break
    stuck = _never_done()
    for job in stuck:
        print(f"{job.title} is {job.status}:\n{job.log}", file=sys.stderr)
    return {"faults": injected, **audit(people, activities.files, stuck)}


def plan(kinds: list[str], faults: int, chance: random.Random) -> list[tuple[str, str]]:
    """Each six have every kind, and each 24 every kind in every activity. The first kills a training."""
    activities = sorted(chance.sample(ACTIVITIES, len(ACTIVITIES)), key=lambda one: one != "training")
    every = [
        (kind, activities[(place + lap) % len(activities)])
        for lap in range(len(activities))
        for place, kind in enumerate(kinds)
    ]
    chosen = list(islice(cycle(every), faults))
    return chance.sample(chosen, len(chosen))


def _catch_in_the_act(activities: Activities, activity: str, share_done: float) -> Job | None:
    for _ in range(TRIES_TO_CATCH):
        if (job := activities.start(activity)) is None:
            return None
        deadline = time.monotonic() + PATIENCE_SECONDS
        while job.is_active and time.monotonic() < deadline:
            if job.status == Status.RUNNING and share_done * job.total < job.done < job.total:
                return job
            time.sleep(0.05)
            job.refresh_from_db()
        if job.is_active:
            return job  # It is stuck, and will be counted.
    raise RuntimeError(f"No {activity} job could be caught halfway")


def _never_done() -> list[Job]:
    """Short jobs keep starting for a while after the last vote, so it takes a moment when none is active."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        undone = list(Job.objects.exclude(status=Status.DONE))
        if not any(job.is_active for job in undone) or time.monotonic() > deadline:
            return undone
        time.sleep(0.25)


def _settle() -> bool:
    """Whether the jobs ended in time. Votes keep starting short ones, so later ones don't count."""
    with suppress(TimeoutError):
        for _ in range(2):  # An import starts highlighting, and so does a training.
            active = list(Job.objects.filter(status__in=ACTIVE).values_list("id", flat=True))
            unfinished = Job.objects.filter(id__in=active, status__in=ACTIVE)
            wait_for(lambda: not unfinished.exists(), PATIENCE_SECONDS)  # noqa: B023
        return True
    return False

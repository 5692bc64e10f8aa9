"""Random imports, merges, decisions and undos by three people, each step checked against a simple model.

It runs on SQLite, or in a throwaway database on DATABASE_URL's server. A violation ends its run, and its
steps are printed.
"""

import argparse
import json
import logging
import os
import sys
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from benchmarks._in_process import throwaway_django

RUNS_A_SEED, STEPS_A_RUN = 5, 80


def run(first_seed: int, steps: int) -> Counter[str]:
    with throwaway_django(PICOLIGHT_STARTER="none", PICOLIGHT_EMBEDDER="none", PICOLIGHT_MESH_URL=""):
        import_module("django.conf").settings.ALLOWED_HOSTS.append("testserver")
        logging.disable(logging.WARNING)
        machine = import_module("tests.app.workflows.machine")
        options = settings(
            max_examples=RUNS_A_SEED,
            stateful_step_count=STEPS_A_RUN,
            phases=[Phase.generate],
            deadline=None,
            database=None,
            suppress_health_check=list(HealthCheck),
        )
        tally: Counter[str] = import_module("tests.app.workflows.base").TALLY
        number = first_seed
        while tally["steps"] < steps:
            try:
                run_state_machine_as_test(seed(number)(machine.Workflows), settings=options)
            except Exception:
                tally["violations"] += 1
                print(f"Seed {number}:\n{traceback.format_exc()}", file=sys.stderr)
            print(f"Seed {number}: {tally['steps']:,} of {steps:,} steps", file=sys.stderr)
            number += 1
        return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--processes", type=int, default=min(4, os.cpu_count() or 1))
    given, started = parser.parse_args(), time.monotonic()
    seeds = [given.seed + 1000 * process for process in range(given.processes)]
    with ProcessPoolExecutor(given.processes, max_tasks_per_child=1) as pool:
        tally = sum(pool.map(run, seeds, [-(-given.steps // len(seeds))] * len(seeds)), Counter[str]())
    figures = {name: tally.pop(name.replace("_", " "), 0) for name in ("steps", "violations", "routes_read")}
    print(
        json.dumps(
            {**figures, "seconds": round(time.monotonic() - started), "outcomes": dict(sorted(tally.items()))}
        )
    )


if __name__ == "__main__":
    main()

"""Gives a deployment's one project what months of work would have: `highlights DATA`, then `votes COUNT`.

Run it in the deployment's environment, beside a light worker and the scheduler.
"""

import sys
from importlib import import_module
from pathlib import Path

import django
from django.db import connection


def main() -> None:
    django.setup()
    steps = import_module("benchmarks._worked_project")
    # Checking each row's foreign keys would take most of the time.
    if connection.vendor == "postgresql":
        connection.cursor().execute("SET session_replication_role = replica; SET work_mem = '256MB'")
    else:
        connection.disable_constraint_checking()
        connection.cursor().execute("PRAGMA cache_size = -1000000")
    step, argument = sys.argv[1:]
    if step == "highlights":
        steps.add_highlights(Path(argument))
    else:
        steps.add_campaign(int(argument))


if __name__ == "__main__":
    main()

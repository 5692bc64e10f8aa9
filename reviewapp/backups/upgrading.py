"""Brings the database up to this release."""

from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from reviewapp.backups.locking import schema_lock
from reviewapp.errors import Refusal


def pending_migrations() -> list[str]:
    """As `app.name`, in the order in which they would run."""
    executor = MigrationExecutor(connection)
    if set(executor.loader.applied_migrations) - set(executor.loader.graph.nodes):
        raise Refusal("A newer release of Picolight has upgraded this database. Run that release.")
    return [str(migration) for migration, _ in executor.migration_plan(executor.loader.graph.leaf_nodes())]


def upgrade(back_up: bool = True) -> None:
    with schema_lock():
        if pending_migrations():
            call_command("migrate", verbosity=0)

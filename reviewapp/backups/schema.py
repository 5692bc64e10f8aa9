"""Reads and moves the database's state of migration, which may be older than the code's."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from django.conf import settings
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection, transaction
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.migrations.state import ProjectState
from django.db.models import Field, Model

from reviewapp.errors import Refusal

# An app's label and the migration's name.
MigrationKey = tuple[str, str]
Table = type[Model]

# Recorded like a migration, so that it is committed with a restore's rows and seen by every host.
RESTORING = ("backups", "restoring")


class Schema:
    """The migrations that the code knows and those that the database has applied, as of now."""

    def __init__(self) -> None:
        self._executor = MigrationExecutor(connection)
        self._loader: MigrationLoader = self._executor.loader
        recorded = set(self._loader.applied_migrations)
        self.is_half_restored = RESTORING in recorded
        self.applied = recorded - {RESTORING}

    def unknown(self, migrations: Collection[MigrationKey]) -> list[str]:
        on_disk = self._loader.disk_migrations
        squashed = {key for migration in on_disk.values() for key in migration.replaces}
        return sorted(".".join(key) for key in migrations if key not in on_disk and key not in squashed)

    def require_known(self) -> None:
        if unknown := self.unknown(self.applied):
            raise Refusal(
                f"A newer release of Picolight has upgraded this database (with {unknown[0]}). Run that "
                "release, or restore the backup from before the upgrade into an empty installation."
            )

    def require_usable(self) -> None:
        self.require_known()
        if self.is_half_restored:
            raise Refusal("A restore into this database has not finished. Run “picolight restore” again.")

    def pending(self) -> list[str]:
        plan = self._executor.migration_plan(self._loader.graph.leaf_nodes())
        return [str(migration) for migration, _ in plan]

    def is_reachable(self, migrations: Collection[MigrationKey]) -> bool:
        """Whether each of these migrations comes with all that it depends on."""
        nodes = self._loader.graph.node_map
        return all(
            parent.key in migrations for key in migrations if key in nodes for parent in nodes[key].parents
        )

    def tables(self, migrations: Collection[MigrationKey]) -> list[Table]:
        """The models as those migrations leave them, each after those that it must point at."""
        nodes = [key for key in migrations if key in self._loader.graph.nodes]
        models = self._loader.project_state(nodes).apps.get_models(include_auto_created=True)
        ordered: dict[Table, None] = {}

        def place(model: Table, waiting: tuple[Table, ...] = ()) -> None:
            if model not in ordered and model not in waiting:
                for field in model._meta.local_concrete_fields:
                    if isinstance(field.related_model, type) and not field.null:
                        place(field.related_model, (*waiting, model))
                ordered[model] = None

        for model in sorted(models, key=lambda model: model._meta.db_table):
            place(model)
        return [model for model in ordered if model._meta.managed and not model._meta.proxy]

    def move_forward(self) -> None:
        self._loader.check_consistent_history(connection)
        self.move_to(self.applied.union(self._loader.graph.nodes))

    def move_to(self, migrations: Collection[MigrationKey]) -> None:
        """Migrates to exactly this set. It can go backwards, which `migrate` does only one app at a time."""
        steps = self._executor.migration_plan(self._loader.graph.leaf_nodes(), clean_start=True)
        in_order = [((one.app_label, one.name), one) for one, _ in steps]
        surplus, lacking = self.applied - set(migrations), set(migrations) - self.applied
        back = [(one, True) for key, one in reversed(in_order) if key in surplus]
        forth = [(one, False) for key, one in in_order if key in lacking]
        for plan in filter(None, (back, forth)):
            state = _AtomicExecutor(connection).migrate(None, plan)
            state.clear_delayed_apps_cache()
            emit_post_migrate_signal(0, False, connection.alias, apps=state.apps, plan=plan)


class _AtomicExecutor(MigrationExecutor):
    """Records a migration in the transaction that applies it.

    Django records most only after committing them. If it is stopped in between, every later attempt fails on
    tables that exist already.
    """

    def apply_migration(self, state: ProjectState, migration: Migration, *args: Any, **kwargs: Any) -> Any:
        with _atomic(migration):
            return super().apply_migration(state, migration, *args, **kwargs)

    def unapply_migration(self, state: ProjectState, migration: Migration, *args: Any, **kwargs: Any) -> Any:
        with _atomic(migration):
            return super().unapply_migration(state, migration, *args, **kwargs)


@contextmanager
def _atomic(migration: Migration) -> Iterator[None]:
    # SQLite's schema editor needs the checks off, and cannot switch them inside a transaction.
    with connection.constraint_checks_disabled(), transaction.atomic() if migration.atomic else nullcontext():
        yield


def columns_of(table: Table) -> dict[str, Field]:
    return {str(field.column): field for field in table._meta.local_concrete_fields}


def mark_restoring(is_restoring: bool) -> None:
    recorder = MigrationRecorder(connection)
    recorder.record_unapplied(*RESTORING)
    if is_restoring:
        recorder.record_applied(*RESTORING)


def has_accounts() -> bool:
    """Whether the installation is in use. A first start stores some rows, but work needs an account."""
    table = settings.AUTH_USER_MODEL.lower().replace(".", "_")
    if table not in connection.introspection.table_names():
        return False
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT 1 FROM {table} LIMIT 1")
        return cursor.fetchone() is not None

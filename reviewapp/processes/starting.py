"""What a process makes sure of before it starts. Each failure is a refusal that names the fix."""

import errno
import signal
import socket

from django.conf import settings
from django.db import DatabaseError, connection
from filelock import FileLock

from reviewapp.accounts.services import setup_link, site_address
from reviewapp.backups.upgrading import pending_migrations, upgrade
from reviewapp.celery import app as celery
from reviewapp.errors import Refusal
from reviewapp.jobs.models import Queue
from reviewapp.operations import full_disk


def stop_as_on_ctrl_c() -> None:
    """Makes a service manager's SIGTERM end the process as cleanly as Ctrl-C does."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno not in (errno.EADDRINUSE, errno.EACCES):
            raise Refusal(
                f"Could not listen on {host}. Give --host an address of this machine, with no port."
            ) from error
        raise Refusal(
            f"Port {port} of {host} is taken or not allowed. "
            "Stop what uses it, or choose another with --port N."
        ) from error


def require_database() -> None:
    try:
        connection.ensure_connection()
    except DatabaseError as error:
        cause = str(error).partition("\n")[0]
        raise Refusal(
            full_disk.explanation(error)
            or f"Could not open the database ({cause}). Check DATABASE_URL and that its server is running."
        ) from error


def require_current_database() -> None:
    require_database()
    if pending_migrations():
        raise Refusal("The database is not set up for this release. Run `picolight upgrade` first.")


def require_broker() -> None:
    try:
        # The lock keeps processes from racing to make the embedded broker's tables.
        with FileLock(settings.DATA / "broker.lock"), celery.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
            for queue in Queue.values:
                celery.amqp.queues[queue](broker.default_channel).declare()
    except Exception as error:  # Each transport raises its own kinds.
        raise Refusal(
            full_disk.explanation(error)
            or f"Could not reach the broker ({error}). "
            "Check CELERY_BROKER_URL and that its server is running."
        ) from error


def upgrade_alone(back_up: bool, ignore_clients: bool) -> None:
    """`picolight upgrade` prepares the database for parts that run separately."""
    upgrade(back_up, ignore_clients)
    print("The database is up to date.")
    if link := setup_link(site_address()):
        print(f"Create the admin account with this one-time link: {link}")

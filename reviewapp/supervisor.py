"""Runs the whole app from one command: web server, workers and scheduler."""

import signal
import threading
import webbrowser
from contextlib import ExitStack

import waitress
from django.conf import settings

from reviewapp import addresses, scheduler, starting, workers
from reviewapp.backups import keys
from reviewapp.backups.locking import data_folder_lock
from reviewapp.backups.upgrading import upgrade
from reviewapp.jobs import services as jobs
from reviewapp.operations import uploads
from reviewapp.operations.middleware import MAX_REQUEST_BYTES
from reviewapp.wsgi import application

HOST = "127.0.0.1"
WEB_THREADS = 8


def serve(port: int, open_browser: bool) -> None:
    starting.stop_as_on_ctrl_c()
    with ExitStack() as running:
        listener = running.enter_context(starting.listen(HOST, port))
        running.enter_context(data_folder_lock())
        starting.require_database()
        upgrade()
        keys.record_use()
        # The embedded broker never deletes a message. Jobs are rows, so it can begin empty and ring again.
        settings.EMBEDDED_BROKER.unlink(missing_ok=True)
        starting.require_broker()
        jobs.dispatch_waiting()

        revivals: dict[scheduler.Duty, int] = {worker.revive: 1 for worker in workers.start(running)}
        server = waitress.create_server(
            application,
            sockets=[listener],
            threads=WEB_THREADS,
            max_request_body_size=MAX_REQUEST_BYTES,
            # The app decides which forwarded headers to believe.
            clear_untrusted_proxy_headers=False,
        )
        server.channel_class = uploads.Channel
        threading.Thread(target=server.run, daemon=True).start()
        addresses.note_port(listener.getsockname()[1])
        try:
            _announce(f"http://{HOST}:{listener.getsockname()[1]}", open_browser)
            scheduler.keep_time(revivals | scheduler.DUTIES)
        except KeyboardInterrupt:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            listener.detach()  # The server's thread polls it until the process ends.
    print("\nPicolight has stopped. Unfinished jobs continue at the next start.")


def upgrade_alone(back_up: bool, ignore_clients: bool) -> None:
    upgrade(back_up, ignore_clients)
    print("The database is up to date.")
    if link := starting.setup_link(addresses.site_address()):
        print(f"Create the admin account with this one-time link: {link}")


def _announce(address: str, open_browser: bool) -> None:
    news = f"Picolight is running at {address}/ with its data in {settings.DATA}. Ctrl-C stops it."
    if link := starting.setup_link(address):
        news += f"\nCreate the admin account with this one-time link: {link}"
    print(news, flush=True)
    if open_browser:
        # A text-mode browser would not return until it is closed.
        threading.Thread(target=webbrowser.open, args=[link or address], daemon=True).start()

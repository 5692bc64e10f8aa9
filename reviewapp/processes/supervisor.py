"""Runs the whole app from one command: the web server, the job workers and the scheduler."""

import io
import signal
import threading
import webbrowser
from contextlib import ExitStack, suppress
from typing import IO

import waitress
from django.conf import settings
from waitress.buffers import OverflowableBuffer
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser

from reviewapp.accounts.services import remember_port, setup_link
from reviewapp.backups import secret_key
from reviewapp.backups.upgrading import upgrade
from reviewapp.jobs import services as jobs
from reviewapp.locks import data_folder_lock
from reviewapp.middleware import MAX_REQUEST_BYTES
from reviewapp.processes import job_workers, scheduler, starting
from reviewapp.storage import StorageError
from reviewapp.wsgi import application

HOST = "127.0.0.1"
WEB_THREADS = 8


def serve(port: int, open_browser: bool) -> None:
    """Upgrades the database if it must, starts every part, and runs until Ctrl-C."""
    starting.stop_as_on_ctrl_c()
    with ExitStack() as running:
        listener = running.enter_context(starting.listen(HOST, port))
        running.enter_context(data_folder_lock())
        starting.require_database()
        upgrade()
        secret_key.record_use()
        # The embedded broker never deletes a message. Jobs are rows, so it can begin empty.
        settings.EMBEDDED_BROKER.unlink(missing_ok=True)
        starting.require_broker()
        jobs.dispatch_waiting()

        workers = job_workers.start(running)
        watching: dict[scheduler.Duty, int] = {worker.replace_if_failed: 1 for worker in workers}
        server = waitress.create_server(
            application,
            sockets=[listener],
            threads=WEB_THREADS,
            max_request_body_size=MAX_REQUEST_BYTES,
            # The app decides which forwarded headers to believe.
            clear_untrusted_proxy_headers=False,
        )
        server.channel_class = _SpoolingChannel
        threading.Thread(target=server.run, daemon=True).start()
        remember_port(listener.getsockname()[1])
        try:
            _announce(f"http://{HOST}:{listener.getsockname()[1]}", open_browser)
            scheduler.keep_time(watching | scheduler.DUTIES)
        except KeyboardInterrupt:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            listener.detach()  # The server's thread polls it until the process ends.
    print("\nPicolight has stopped. Unfinished jobs continue at the next start.")


def _announce(address: str, open_browser: bool) -> None:
    news = f"Picolight is running at {address}/ with its data in {settings.DATA}. Ctrl-C stops it."
    if link := setup_link(address):
        news += f"\nCreate the admin account with this one-time link: {link}"
    print(news, flush=True)
    if open_browser:
        # A text-mode browser would not return until it is closed.
        threading.Thread(target=webbrowser.open, args=[link or address], daemon=True).start()


class _LostBody(io.BytesIO):
    """Takes the place of a body that could not be stored. The outermost middleware reads its `failure`."""

    def __init__(self, failure: OSError) -> None:
        self.failure = StorageError(*failure.args)


class _Spool(OverflowableBuffer):
    """Holds a request's body, and lets the app explain an upload that the temporary folder has no room for.

    waitress stores a whole request before the app sees it, and would hang up if that failed. This goes on
    listening, since a browser reads no reply until it has sent everything.
    """

    lost: _LostBody | None = None

    def append(self, data: bytes) -> None:
        if self.lost:
            return
        try:
            super().append(data)
        except OSError as error:
            self.lost = _LostBody(error)
            self.close()

    def getfile(self) -> IO[bytes]:
        return self.lost or super().getfile()

    def close(self) -> None:
        with suppress(OSError):  # Closing tries the failed write again.
            super().close()


class SpoolingParser(HTTPRequestParser):
    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        if self.body_rcv is not None:
            self.body_rcv.buf = _Spool(self.adj.inbuf_overflow)


class _SpoolingChannel(HTTPChannel):
    parser_class = SpoolingParser

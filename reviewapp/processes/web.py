"""`picolight web` runs the web server alone, under gunicorn."""

import gc
import os
import shutil
import sys
from contextlib import suppress
from tempfile import mkdtemp
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import Error, connection
from django.urls import get_resolver
from gunicorn.app.base import BaseApplication

from reviewapp.accounts.services import remember_port
from reviewapp.backups import secret_key
from reviewapp.processes import starting

PROCESSES_PER_CORE = 2
MAX_DEFAULT_PROCESSES = 8
# After each query a vote waits this long, 5 ms by default, behind any thread that is rendering a page.
THREAD_SWITCH_SECONDS = 0.001
# Through the root's handler. The app logs requests itself, without their secrets.
GUNICORN_LOGGERS = {
    f"gunicorn.{name}": {"level": "WARNING", "handlers": [], "propagate": True}
    for name in ("error", "access")
}


def run(host: str, port: int, processes: int | None, threads: int) -> None:
    starting.require_current_database()
    secret_key.record_use()
    connection.close()  # Forked processes must not share it.
    listener = starting.listen(host, port)
    address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    remember_port(listener.getsockname()[1])
    # Set before the metrics are imported, so that every process counts into this folder.
    metrics = os.environ["PROMETHEUS_MULTIPROC_DIR"] = mkdtemp(prefix="picolight-metrics-")
    _Gunicorn(
        bind=f"fd://{listener.detach()}",
        workers=processes or min(PROCESSES_PER_CORE * (os.cpu_count() or 1), MAX_DEFAULT_PROCESSES),
        worker_class="gthread",
        threads=threads,
        preload_app=True,
        # Longer than a proxy's, so that it never sends on a connection that is just closing.
        keepalive=130,
        graceful_timeout=8,
        limit_request_line=8190,
        # The app decides which forwarded headers to believe.
        secure_scheme_headers={},
        control_socket_disable=True,
        logconfig_dict=settings.LOGGING | {"loggers": settings.LOGGING["loggers"] | GUNICORN_LOGGERS},
        post_worker_init=_stay_connected,
        when_ready=lambda _: print(f"Picolight's pages are at {address}/. Ctrl-C stops them.", flush=True),
        on_exit=lambda _: shutil.rmtree(metrics, ignore_errors=True),
    ).run()


def _stay_connected(worker: object) -> None:
    """Connects on the thread that serves no requests, so that an upgrade sees even an idle server."""
    with suppress(Error):
        connection.ensure_connection()


class _Gunicorn(BaseApplication):
    def __init__(self, **options: Any) -> None:
        self.options = options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        get_resolver().check()  # Imports every view, once for all processes.
        application = get_wsgi_application()
        sys.setswitchinterval(THREAD_SWITCH_SECONDS)
        gc.freeze()  # Or each full collection would stop every request to walk all of that.
        return application

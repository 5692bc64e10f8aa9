"""Throwaway servers on free loopback ports, which a benchmark may kill and start again."""

import glob
import os
import shutil
import signal
import socket
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import boto3
import kombu
import psutil
import psycopg2
from botocore.config import Config

from benchmarks._installation import kill_tree, wait_for

LOOPBACK = "127.0.0.1"
BROKERS = ("redis", "rabbitmq", "embedded")
# Where Debian keeps the programs that are not on PATH, or are there only inside a wrapper.
DEBIAN_FOLDERS = ("/usr/lib/postgresql/*/bin", "/usr/lib/rabbitmq/bin")


class Server:
    """`variables` point Picolight at it."""

    def __init__(
        self,
        folder: Path,
        command: Sequence[object],
        variables: dict[str, str],
        reach: Callable[[], object],
        user: str | None = None,
        **environment: str,
    ) -> None:
        self.folder, self.command, self.variables = folder, list(map(str, command)), variables
        self.reach, self.user, self.environment = reach, user, os.environ | environment

    def __enter__(self) -> "Server":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        log = self.folder / "server.log"
        with log.open("a") as output:
            self.process = psutil.Popen(
                self.command,
                cwd=self.folder,
                env=self.environment,
                user=self.user,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        try:
            wait_for(lambda: self.process.poll() is not None or self._answers())
            if self.process.poll() is not None:
                raise RuntimeError(f"{self.command[0]} did not start: {log.read_text()[-2000:]}")
        except BaseException:
            self.kill()
            raise

    def kill(self) -> None:
        kill_tree(self.process)

    def _answers(self) -> bool:
        with suppress(Exception):  # Each client raises its own kinds.
            self.reach()
            return True
        return False


@contextmanager
def postgres_server() -> Iterator[Server]:
    """With PostgreSQL's own defaults, so every commit waits for the disk."""
    with _folder() as folder:
        user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        if user:
            shutil.chown(folder, user)
        make = [_program("initdb"), "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run([*make, "--locale=C.UTF-8"], cwd=folder, user=user, check=True, capture_output=True)
        (port,) = free_ports(1)
        url = f"postgres://postgres@{LOOPBACK}:{port}/postgres"
        command = [_program("postgres"), "-D", "data", "-h", LOOPBACK, "-p", port, "-k", ""]
        with Server(
            folder, command, {"DATABASE_URL": url}, lambda: psycopg2.connect(url).close(), user
        ) as up:
            try:
                yield up
            finally:
                with suppress(psutil.Error):  # Unlike a kill, this frees its shared memory.
                    up.process.send_signal(signal.SIGQUIT)
                    up.process.wait(10)


@contextmanager
def broker_server(kind: str) -> Iterator[Server | None]:
    """None for the embedded one, which is a file."""
    if kind == "embedded":
        yield None
        return
    with _folder() as folder, (_redis if kind == "redis" else _rabbitmq)(folder) as server:
        yield server


def _redis(folder: Path) -> Server:
    (port,) = free_ports(1)
    url = f"redis://{LOOPBACK}:{port}/0"
    command = [_program("redis-server"), "--bind", LOOPBACK, "--port", port, "--save", ""]
    return Server(folder, command, {"CELERY_BROKER_URL": url}, lambda: _reach_broker(url))


def _rabbitmq(folder: Path) -> Server:
    port, between_nodes = free_ports(2)
    url = f"amqp://guest:guest@{LOOPBACK}:{port}//"
    (folder / "plugins").write_text("[].")
    return Server(
        folder,
        [_program("rabbitmq-server")],
        {"CELERY_BROKER_URL": url},
        lambda: _reach_broker(url),
        HOME=str(folder),
        ERL_EPMD_ADDRESS=LOOPBACK,
        RABBITMQ_NODENAME=f"picolight{port}@localhost",
        RABBITMQ_NODE_IP_ADDRESS=LOOPBACK,
        RABBITMQ_NODE_PORT=str(port),
        RABBITMQ_DIST_PORT=str(between_nodes),
        RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS="-kernel inet_dist_use_interface {127,0,0,1}",
        RABBITMQ_MNESIA_BASE=str(folder / "data"),
        RABBITMQ_LOG_BASE=str(folder),
        RABBITMQ_CONFIG_FILE=str(folder / "rabbitmq.conf"),
        RABBITMQ_ENABLED_PLUGINS_FILE=str(folder / "plugins"),
    )


def _reach_broker(url: str) -> None:
    with kombu.Connection(url) as connection:
        connection.ensure_connection(max_retries=0)


@contextmanager
def s3_server() -> Iterator[Server]:
    """SeaweedFS, with one bucket."""
    parts = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(parts, free_ports(len(parts)), strict=True))
    endpoint, key, secret = f"http://{LOOPBACK}:{ports['s3.port']}", "picolight", "a-throwaway-secret"
    credentials = {"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": secret}
    variables = credentials | {"PICOLIGHT_S3_URL": "s3://picolight/files", "PICOLIGHT_S3_ENDPOINT": endpoint}

    def write_once() -> None:
        quick = Config(retries={"total_max_attempts": 1}, read_timeout=5)
        session = boto3.Session(key, secret)
        with closing(session.client("s3", endpoint_url=endpoint, config=quick)) as client:
            if not client.list_buckets().get("Buckets"):
                client.create_bucket(Bucket="picolight")
            client.put_object(Bucket="picolight", Key="ready", Body=b"x" * 10_000)

    with _folder() as folder:
        command = [_program("weed"), "server", "-s3", "-dir=.", f"-ip={LOOPBACK}", f"-ip.bind={LOOPBACK}"]
        command += ["-master.telemetry=false", "-s3.port.iceberg=0", "-master.volumeSizeLimitMB=256"]
        command += ["-volume.max=0", "-master.raftHashicorp"]
        command += [f"-{part}={port}" for part, port in ports.items()]
        with Server(folder, command, variables, write_once, None, **credentials) as server:
            yield server


def free_ports(count: int) -> list[int]:
    sockets = [socket.create_server((LOOPBACK, 0)) for _ in range(count)]
    ports = [one.getsockname()[1] for one in sockets]
    for one in sockets:
        one.close()
    return ports


@contextmanager
def _folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="picolight-server-", ignore_cleanup_errors=True) as scratch:
        yield Path(scratch)


def _program(name: str) -> str:
    folders = [folder for pattern in DEBIAN_FOLDERS for folder in sorted(glob.glob(pattern), reverse=True)]  # noqa: PTH207
    if found := shutil.which(name, path=os.pathsep.join([*folders, os.environ["PATH"]])):
        return found
    raise RuntimeError(f"This needs {name} on PATH")

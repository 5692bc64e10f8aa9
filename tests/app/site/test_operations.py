import json
import logging
import shutil
import socket

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import OperationalError, connection
from django.test import Client
from prometheus_client.parser import text_string_to_metric_families

from inference.encoders.backbones import download, load_backbone
from inference.errors import ModelError
from reviewapp.environment import json_lines
from reviewapp.errors import Refusal
from reviewapp.jobs.models import WorkerDevice
from reviewapp.operations import doctor
from reviewapp.processes.starting import listen
from reviewapp.storage import StorageError
from tests import tiny


def refuse(*_):
    raise OperationalError("the server has gone")


@pytest.fixture
def broken_storage(settings, tmp_path):
    (tmp_path / "a-file").touch()
    settings.MEDIA_ROOT = tmp_path / "a-file"


def test_probes_answer_at_any_address_and_only_readiness_needs_the_database():
    probe = Client(headers={"Host": "10.1.2.3:8000"})
    assert [probe.get(path).status_code for path in ("/healthz", "/readyz/", "/")] == [200, 200, 400]
    with connection.execute_wrapper(refuse):
        assert [probe.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]


def test_metrics_need_their_token_and_count_requests_jobs_and_workers(admin, settings):
    assert Client().get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.METRICS_TOKEN = "let-me-in"
    assert admin.browser.get("/metrics").status_code == 401

    def sample(name, **labels):
        text = Client().get("/metrics", headers={"Authorization": "Bearer let-me-in"}).text
        samples = [one for family in text_string_to_metric_families(text) for one in family.samples]
        return sum(one.value for one in samples if one.name == name and one.labels == labels)

    uploads = {"route": "imports", "method": "POST", "status": "302"}
    before = sample("picolight_request_seconds_count", **uploads)
    admin.upload(tiny.corpus(2))
    WorkerDevice.objects.create(queues="extraction, training", is_gpu=False)
    assert sample("picolight_request_seconds_count", **uploads) == before + 1
    assert sample("picolight_jobs", queue="light", status="waiting") == 1
    assert [sample("picolight_workers", queue=queue) for queue in ("light", "training")] == [0, 1]
    with connection.execute_wrapper(refuse):
        assert sample("picolight_database_up") == 0


def test_a_request_is_one_json_line_without_its_secrets(caplog):
    with caplog.at_level(logging.INFO, "reviewapp.requests"):
        Client().get("/crowd/7/join/the-secret/", {"PROLIFIC_PID": "someone"})
    (line,) = [
        json_lines().format(record) for record in caplog.records if record.name.startswith("reviewapp")
    ]
    assert json.loads(line).items() >= {"route": "join-campaign", "status": 404, "campaign_id": 7}.items()
    assert ("the-secret" in line, "someone" in line) == (False, False)


def test_a_host_with_a_port_is_not_blamed_on_the_port():
    with pytest.raises(Refusal, match="--host"):
        listen("127.0.0.1:8000", 0)


def test_a_request_past_the_limit_is_refused_unread():
    assert Client().generic("POST", "/sign-in/", CONTENT_LENGTH="9" * 12).status_code == 413


def test_an_upload_that_cannot_be_stored_says_so_and_leaves_nothing(admin, project, broken_storage):
    reply = admin.upload(tiny.corpus(2))
    assert (reply.status_code, "file storage is not working" in reply.text) == (503, True)
    assert (project.imports.count(), project.jobs.count()) == (0, 0)


@pytest.mark.parametrize("path", ["/", "/api/v1/projects/"])
def test_a_signed_in_visitor_is_told_that_the_database_is_down(admin, path):
    admin.browser.raise_request_exception = False
    with connection.execute_wrapper(refuse):
        reply = admin.browser.get(path)
    assert (reply.status_code, "database is not working" in reply.text) == (503, True)


def test_a_write_that_fails_halfway_leaves_the_earlier_file(settings, tmp_path):
    class Failing(ContentFile):
        def chunks(self):
            yield b"half"
            raise OSError(28, "No space left on device")

    settings.MEDIA_ROOT = tmp_path
    assert [default_storage.save("key", ContentFile(text)) for text in (b"old", b"whole")] == ["key", "key"]
    with pytest.raises(StorageError, match="No space"):
        default_storage.save("key", Failing(b""))
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"whole"]


def test_the_doctor_passes_a_sound_installation(backbone, starter, monkeypatch, capsys):
    monkeypatch.setenv("PICOLIGHT_BACKBONE", backbone)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    for queues in ("light", "extraction, training", "scheduler"):
        WorkerDevice.objects.create(queues=queues, is_gpu=False)
    doctor.run()
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["ok"] * 6


def test_the_doctor_names_each_fault_with_its_fix(broken_storage, monkeypatch, tmp_path, capsys):
    WorkerDevice.objects.create(queues="light", is_gpu=False)
    WorkerDevice.objects.create(queues="scheduler", is_gpu=False, seen_at="2020-01-01T00:00Z")
    monkeypatch.setenv("PICOLIGHT_BACKBONES", str(tmp_path))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("CELERY_BROKER_URL", f"amqp://a:hidden@127.0.0.1:{closed.getsockname()[1]}//")
        with pytest.raises(Refusal, match=r"broker, storage, workers, .*backbone"):
            doctor.run()
    said = capsys.readouterr().out
    fixes = [
        "CELERY_BROKER_URL",
        "can write",
        "--queues training",
        "picolight scheduler",
        "download-backbone",
    ]
    assert [fix for fix in [*fixes, "hidden"] if fix in said] == fixes


def test_a_host_with_no_internet_finds_backbones_in_its_folder(backbone, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(backbone, "maker/tiny")  # In the hub's place.
    download("maker/tiny", tmp_path / "backbones")
    shutil.rmtree("maker")
    monkeypatch.setenv("PICOLIGHT_BACKBONES", str(tmp_path / "backbones"))
    assert load_backbone("maker/tiny")[0].config.hidden_size == 64
    with pytest.raises(ModelError, match="download-backbone maker/other"):
        load_backbone("maker/other")

"""A whole installation goes into one backup, and comes out of it the same."""

import errno
import gc
import json
import os
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from threading import Thread
from uuid import uuid4

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection
from django.test import Client
from filelock import FileLock

from annotation.pico.campaigns.models import Campaign
from annotation.pico.crowd.models import Vote
from annotation.projects.models import Project
from benchmarks._servers import s3_server
from reviewapp import environment
from reviewapp.accounts.models import User
from reviewapp.backups import dialects, secret_key
from reviewapp.backups.restoring import restore
from reviewapp.backups.saving import backup
from reviewapp.backups.upgrading import upgrade
from reviewapp.checked_zips import ZipWriter
from reviewapp.errors import Refusal
from reviewapp.jobs.models import Job
from tests import tiny
from tests.app.support.archiving import Archivist, contents, unzipped, zipped
from tests.app.support.crowd import Stranger
from tests.app.support.installations import EditedBackup, Installations, all_files, all_rows

AWKWARD = 'a "quote", \\N \\\\ \t%s\r\n\\.\n\\.\r 👩‍⚕️\u2028'


@pytest.fixture(autouse=True)
def installations(settings, tmp_path, monkeypatch):
    monkeypatch.setattr(dialects, "LINGERING_SECONDS", 0.5)
    gc.collect()  # It closes the connections that earlier tests' threads have left behind.
    return Installations(settings, tmp_path)


@pytest.fixture
def zip_path(tmp_path):
    (tmp_path / "safe").mkdir()
    return tmp_path / "safe" / "backup.zip"


@pytest.fixture
def imported(admin, work):
    admin.upload(tiny.corpus(2))
    work()


def schema_objects():
    """Indexes, foreign keys and triggers."""
    return sorted(dialects.current().schema_objects())


def found(admin, words):
    return admin.api("get", "search", {"text": words}).json()["count"]


def no_space(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_a_backup_that_finds_no_files_keeps_the_rows_but_fails(imported, zip_path, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "another-folder"
    with pytest.raises(Refusal, match="none of its files"):
        backup(zip_path)
    assert "tables/crowd_vote.jsonl" in unzipped(zip_path.read_bytes())


@pytest.mark.postgres
def test_a_restored_installation_is_the_same_and_goes_on_working(admin, crowd, work, installations, zip_path):
    stranger = Stranger(crowd.open(pay_per_answer="0.0125")).join()
    cards = stranger.answer(stranger.cards()[:2])["cards"]
    Project.objects.update(description=AWKWARD)
    Job.objects.update(curve=[{AWKWARD: None, "é": 0.1 + 0.2}, 2**62], log="", lease=uuid4())
    last_id = User.objects.create_user("gone").id
    User.objects.filter(id=last_id).delete()
    default_storage.save("exports/empty", ContentFile(b""))
    rows, files, objects, hits = all_rows(), all_files(), schema_objects(), found(admin, "trial")
    for temporary in ("checkpoints/1/state", "probes/1", "models/new.zip.part"):
        default_storage.save(temporary, ContentFile(b"temporary"))

    backup(zip_path)
    installations.start_afresh()
    restore(zip_path)
    installations.restart()

    assert (all_rows(), all_files(), schema_objects()) == (rows, files, objects)
    assert b"temporary" not in unzipped(zip_path.read_bytes()).values()
    assert zip_path.stat().st_mode & 0o777 == 0o600
    assert found(admin, "trial") == hits > 0
    assert admin.get().request["PATH_INFO"].startswith("/projects/")
    assert stranger.cards() == cards
    stranger.answer(cards[:1])
    assert len(crowd.votes()) == 3
    assert User.objects.create_user("new").id > last_id


@pytest.mark.postgres
def test_a_trigger_does_not_count_restored_rows_again(admin, work, installations, zip_path):
    counting = "UPDATE projects_project SET retrain_after = coalesce(retrain_after, 0) + 1;"
    trigger = "CREATE TRIGGER count_vote AFTER INSERT ON crowd_vote FOR EACH ROW"
    create, drop = {
        "sqlite": (f"{trigger} BEGIN {counting} END", "DROP TRIGGER count_vote"),
        "postgresql": (
            "CREATE FUNCTION count_vote() RETURNS trigger LANGUAGE plpgsql "
            f"AS 'BEGIN {counting} RETURN NULL; END'; {trigger} EXECUTE FUNCTION count_vote()",
            "DROP FUNCTION count_vote CASCADE",
        ),
    }[connection.vendor]
    dialects.query(create)
    try:
        admin.upload(tiny.corpus(1))
        work()
        before = Project.objects.get().retrain_after, schema_objects()
        backup(zip_path)
        installations.start_afresh()
        restore(zip_path)
        assert (Project.objects.get().retrain_after, schema_objects()) == before
    finally:
        dialects.query(drop)


@pytest.mark.s3
def test_backups_and_project_archives_work_in_s3(admin, work, settings, installations, zip_path, monkeypatch):
    def use_bucket(folder):
        monkeypatch.setenv("PICOLIGHT_S3_URL", f"s3://picolight/{folder}")
        settings.STORAGES = settings.STORAGES | {"default": environment.file_storage()}

    with s3_server() as server:
        for name, value in server.variables.items():
            monkeypatch.setenv(name, value)
        use_bucket("first")
        admin.upload(tiny.corpus(2))
        work()
        archivist = Archivist(admin, work)
        assert contents(archivist.restore(archivist.archive()).project) == contents(admin.project)
        # Large enough to go in several parts, and to be read through the disk.
        default_storage.save("models/large.zip", ContentFile(os.urandom(20_000_000)))
        default_storage.save("exports/empty", ContentFile(b""))
        before = all_rows(), all_files()
        assert len(before[1]) == 5

        backup(zip_path)
        installations.start_afresh()
        use_bucket("second")
        assert not all_files()
        restore(zip_path)

        assert (all_rows(), all_files()) == before
        assert not settings.MEDIA_ROOT.exists()


def test_a_job_that_was_running_runs_again(admin, work, installations, zip_path):
    admin.upload(tiny.corpus(2))
    Job.objects.update(status="running", lease=uuid4())
    backup(zip_path)
    installations.start_afresh()
    restore(zip_path)
    work()
    assert admin.api("get", "documents").json()["count"] == 2


@pytest.mark.postgres
def test_votes_go_on_during_a_backup_which_shows_one_moment(crowd, installations, zip_path, monkeypatch):
    stranger = Stranger(crowd.open()).join()
    stranger.answer(stranger.cards()[:1])
    before, add = all_rows(), ZipWriter.add

    def vote():
        with closing(connection):
            stranger.answer(stranger.cards()[:1])

    def add_amid_votes(self, path, chunks):
        if path in ("tables/accounts_user.jsonl", "tables/crowd_vote.jsonl"):
            (voter := Thread(target=vote)).start()
            voter.join()
        add(self, path, chunks)

    monkeypatch.setattr(ZipWriter, "add", add_amid_votes)
    backup(zip_path)
    assert Vote.objects.count() == 3
    installations.start_afresh()
    restore(zip_path)
    assert all_rows() == before


def test_files_that_come_and_go_during_a_backup_are_in_it(admin, imported, zip_path, monkeypatch):
    (deleted,), add = all_files(), ZipWriter.add

    def add_amid_changes(self, path, chunks):
        add(self, path, chunks)
        if path.endswith(deleted):
            default_storage.delete(deleted)
            admin.upload(b"title\nNew")

    monkeypatch.setattr(ZipWriter, "add", add_amid_changes)
    backup(zip_path)
    keys = admin.project.imports.values_list("file", flat=True)
    assert [f"files/{key}" in unzipped(zip_path.read_bytes()) for key in keys] == [True, True]


def test_a_lost_file_is_named_and_does_not_stop_a_backup(imported, zip_path, capsys):
    (key,) = all_files()
    default_storage.delete(key)
    default_storage.save("exports/another", ContentFile(b"still here"))
    backup(zip_path)
    assert key in capsys.readouterr().err


def test_a_key_from_the_environment_is_not_stored(project, installations, zip_path, capsys, monkeypatch):
    monkeypatch.setenv("PICOLIGHT_SECRET_KEY", "from-the-environment")
    backup(zip_path)
    assert "secret-key" not in unzipped(zip_path.read_bytes())
    installations.start_afresh()
    restore(zip_path)
    assert "Set PICOLIGHT_SECRET_KEY" in capsys.readouterr().err


@pytest.mark.parametrize("sign", ["a server started", "someone signed in"])
def test_a_backup_holds_the_key_in_use_or_none(project, settings, zip_path, capsys, monkeypatch, sign):
    def serve_with(key):
        settings.SECRET_KEY = key
        secret_key.record_use() if sign == "a server started" else Client().force_login(User.objects.get())

    def stored_key():
        zip_path.unlink(missing_ok=True)
        backup(zip_path)
        return unzipped(zip_path.read_bytes()).get("secret-key", b"").decode()

    generated = settings.SECRET_KEY
    serve_with("only the service has it")
    settings.SECRET_KEY = generated
    assert (stored_key(), "no secret key" in capsys.readouterr().err) == ("", True)

    serve_with(generated)
    monkeypatch.setenv("PICOLIGHT_SECRET_KEY", "only this shell has it")
    settings.SECRET_KEY = "only this shell has it"
    assert (stored_key(), capsys.readouterr().err) == (generated, "")


def test_a_restore_says_when_an_earlier_backup_has_the_wrong_key(admin, installations, zip_path, capsys):
    backup(zip_path)
    copy = EditedBackup(zip_path)
    copy.parts["secret-key"] = b"never in use"
    copy.save()
    installations.start_afresh()
    restore(zip_path)
    assert "Set PICOLIGHT_SECRET_KEY as it was" in capsys.readouterr().err


def test_the_next_backup_clears_what_a_killed_one_left(project, zip_path, monkeypatch):
    (anothers := zip_path.with_name("download.part")).touch()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", lambda *_, **__: None)
        backup(first := zip_path.with_name("first.zip"))
    assert len(list(zip_path.parent.iterdir())) == 3
    backup(zip_path)
    assert set(zip_path.parent.iterdir()) == {anothers, first, zip_path}


def test_a_backup_replaces_nothing_and_leaves_nothing_when_it_fails(zip_path, monkeypatch):
    with pytest.raises(Refusal, match="nothing to back up"):
        backup(zip_path)
    User.objects.create_user("admin")
    with pytest.raises(Refusal, match="no folder"):
        backup(zip_path / "backup.zip")
    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(Refusal, match=f"disk is full, with .* left for {zip_path.parent}"):
        backup(zip_path)
    assert not list(zip_path.parent.iterdir())

    monkeypatch.setattr(os, "fsync", lambda _: zip_path.write_text("came meanwhile"))
    with pytest.raises(Refusal, match="exists"):
        backup(zip_path)
    assert [path.read_text() for path in zip_path.parent.iterdir()] == ["came meanwhile"]


@pytest.mark.postgres
def test_an_installation_that_is_in_use_or_running_is_refused(imported, settings, installations, zip_path):
    backup(zip_path)
    with pytest.raises(Refusal, match="has accounts"):
        restore(zip_path)
    (key,) = all_files()
    installations.start_afresh()
    with FileLock(settings.DATA / "running.lock"), pytest.raises(Refusal, match="already running"):
        restore(zip_path)
    with closing(connection.copy()) as worker:
        worker.cursor().execute("SELECT count(*) FROM jobs_job")
        with pytest.raises(Refusal, match="Something else is connected"):
            restore(zip_path)
    default_storage.save(key, ContentFile(b"Another installation's"))
    with pytest.raises(Refusal, match="already holds a different"):
        restore(zip_path)
    assert not User.objects.exists()


@pytest.mark.postgres
def test_a_bad_backup_is_refused_and_changes_nothing(admin, imported, work, installations, zip_path):
    of_a_project = Archivist(admin, work).archive()
    backup(zip_path)
    whole = zip_path.read_bytes()
    assert "picolight restore FILE" in Archivist(admin, work).send(whole).json()["detail"]
    parts = unzipped(whole)
    installations.start_afresh()
    before = all_rows(), schema_objects()

    def edited(change):
        zip_path.write_bytes(whole)
        change(copy := EditedBackup(zip_path))
        copy.save()
        return zip_path.read_bytes()

    users = "tables/accounts_user.jsonl"
    for content, reason in [
        (b"", "not a backup"),
        (zipped({"notes.txt": ""}), "not a backup"),
        (of_a_project, "manage restore"),
        (whole[: len(whole) // 2], "its end is missing"),
        (whole[:100] + bytes(20) + whole[120:], "cannot be unzipped"),
        (zipped(parts | {users: parts[users].replace(b"admin", b"other")}), "has changed"),
        (zipped({path: part for path, part in parts.items() if path != users}), "is missing"),
        (zipped(parts | {"picolight-backup.json": "[]"}), "cannot be read"),
        (edited(lambda copy: copy.manifest.update(format=2)), "newer release"),
        (edited(lambda copy: copy.manifest["migrations"]["crowd"].append("9999_later")), "newer release"),
        (edited(lambda copy: copy.manifest["migrations"].pop("accounts")), "has a gap"),
        (edited(lambda copy: copy.manifest["tables"].pop("crowd_vote")), "not as its migrations make it"),
        (edited(lambda copy: copy.parts.update({users: b""})), "should have 1 rows"),
        (edited(lambda copy: copy.parts.update({users: b"[1]\n"})), "cannot be read"),
        (edited(lambda copy: copy.change("crowd_vote", voter_id=10**9)), "would not take"),
        *(
            (edited(lambda copy, key=key: copy.parts.update({f"files/{key}": b""})), "not a safe path")
            for key in ("../secret-key", "/absolute", "a/../../b", "..\\b", "C:b")
        ),
    ]:
        zip_path.write_bytes(content)
        with pytest.raises(Refusal, match=reason):
            restore(zip_path)
    assert (all_rows(), schema_objects(), all_files()) == (*before, {})


@pytest.mark.postgres
def test_a_restore_that_failed_can_be_run_again(admin, imported, installations, zip_path, monkeypatch):
    backup(zip_path)
    before = all_rows(), all_files(), found(admin, "trial")
    installations.start_afresh()
    with monkeypatch.context() as patch:
        patch.setattr(default_storage, "save", no_space)
        with pytest.raises(Refusal, match="disk is full"):
            restore(zip_path)
    with pytest.raises(Refusal, match="has not finished"):
        upgrade()

    restore(zip_path)
    upgrade()
    assert (all_rows(), all_files(), found(admin, "trial")) == before


@pytest.mark.postgres
@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite holds them as they are")
def test_what_only_sqlite_holds_is_made_to_fit_and_reported(crowd, installations, zip_path, capsys):
    crowd.open()
    backup(zip_path)
    copy = EditedBackup(zip_path)
    copy.manifest["database"] = "sqlite"
    copy.change("projects_project", name="n" * 999, description="a\0b", retrain_after=10**12)
    copy.change("jobs_job", curve=json.dumps([{"\0": "\ud800"}, "\\u0000 𝒳"]))
    copy.change("campaigns_campaign", spent="1e+20")
    copy.save()
    installations.start_afresh()
    restore(zip_path)

    project = Project.objects.get()
    assert project.name == "n" * Project.name.field.max_length
    assert (project.description, project.retrain_after) == ("a\ufffdb", 2**31 - 1)
    assert Job.objects.latest("id").curve == [{"\ufffd": "\ufffd"}, "\\u0000 𝒳"]
    assert Campaign.objects.get().spent == Decimal("99999999999.9999")
    assert capsys.readouterr().err.count("changed to fit PostgreSQL") == 5

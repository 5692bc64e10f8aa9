"""An archive may hold anything. A bad one gets a clear refusal, and leaves nothing behind."""

import json
import random
import zipfile

import pytest

from annotation.management.archives import archive_zip, unpacking
from annotation.management.archives.models import Restoration
from annotation.pico.campaigns.assessment import assess_where_due
from annotation.pico.training.retraining import retrain_where_due
from annotation.projects.models import Project
from reviewapp.checked_zips import ARCHIVE
from reviewapp.jobs import services as jobs
from reviewapp.jobs.models import Job
from tests import tiny
from tests.app.management.test_archives import FIRST_ARCHIVE
from tests.app.support.archiving import Archivist, Edited, contents, everything_stored, unzipped, zipped

GOOD = FIRST_ARCHIVE.read_bytes()
NAME = ARCHIVE.manifest_name


@pytest.fixture
def archivist(admin, work):
    return Archivist(admin, work)


def with_manifest(**changes):
    edited = Edited(GOOD)
    edited.manifest |= changes
    return edited.zipped()


def with_password():
    content = bytearray(GOOD)
    content[content.rindex(b"PK\x01\x02") + 8] |= 1
    return bytes(content)


def test_what_the_zip_or_its_manifest_gives_away_is_refused_at_once(archivist):
    parts, tables = unzipped(GOOD), Edited(GOOD).manifest["tables"]
    accounts = {"accounts.user": {"columns": ["id", "is_superuser"], "rows": 1}}
    before = everything_stored()
    for content, cause in [
        (b"TY  - JOUR\nER  - \n", "To add a search export"),
        (GOOD[:-100], "its end is missing"),
        (zipped({"notes.txt": b""}), f"has no {NAME}"),
        (zipped({"inner.zip": GOOD}), "Unzip it once"),
        (zipped({f"{one}/{NAME}": b"" for one in "ab"}), "several projects"),
        (zipped(parts, zipfile.ZIP_BZIP2), "unusual compression"),
        (with_password(), "has a password"),
        (zipped(parts | {"files/1": bytes(20_000_000)}), "250 unpacked bytes for each packed one"),
        (zipped(parts | {NAME: b"[" * 100_000}), "cannot be read"),
        (zipped({path: part for path, part in parts.items() if path != "files/1"}), "files/1 is missing"),
        (with_manifest(format=2, tables=None), "A newer release"),
        (with_manifest(migrations={"corpus": 999}), "A newer release"),
        (with_manifest(tables=tables | accounts), "accounts.user is not as Picolight writes it"),
        (with_manifest(tables={}), "exactly one project"),
        (with_manifest(tables=tables | {"people": tables["people"] | {"rows": 10_001}}), "10,000 people"),
        (with_manifest(tables=tables | {"crowd.vote": tables["crowd.vote"] | {"rows": 10**12}}), "000 rows"),
    ]:
        reply = archivist.send(content)
        assert reply.status_code == 409, cause
        assert cause in reply.json()["detail"]
    assert everything_stored() == before
    assert not Restoration.objects.exists()


@pytest.mark.parametrize(
    ("limit", "cause"),
    [("UPLOAD", "manage restore"), ("UNPACKED", "when unpacked"), ("INDEX", "list of files")],
)
def test_each_limit_on_size_holds(archivist, monkeypatch, limit, cause):
    monkeypatch.setattr(archive_zip, f"MAX_{limit}_BYTES", 1_000)
    assert cause in archivist.send(GOOD).json()["detail"]


def test_the_most_repetitive_project_is_not_taken_for_a_bomb(admin, archivist, work):
    admin.upload(b"\0" * 2 * archive_zip.BYTES_AT_ANY_RATIO)
    admin.api("post", f"jobs/{admin.project.jobs.get().id}/cancel")
    assert contents(archivist.restore(archivist.archive()).project) == contents(admin.project)


def test_a_wrong_row_fails_the_job_and_leaves_nothing_behind(admin, archivist, work):
    admin.upload(tiny.corpus(1))
    work()
    stranger = 10**6
    # It is in this database, and not in the archive.
    admin.project.studies.create(id=stranger, name="Another project's")
    last_document = Edited(GOOD).rows("corpus.document")[-1]["id"]
    before, own = everything_stored(), contents(admin.project)
    for table, change, cause in [
        ("corpus.document", {"study": stranger}, "has a wrong study"),
        ("corpus.document", {"merged_into": stranger}, "a row that the archive lacks"),
        ("corpus.document", {"merged_into": last_document}, "merged into a copy"),
        ("corpus.document", {"authors": "Smith"}, "has a wrong authors"),
        ("corpus.document", {"year": 10**30}, "cannot be stored"),
        ("corpus.document", {"id": 1}, "do not rise"),
        ("corpus.import", {"file": "../secret-key"}, "has a wrong file"),
        ("corpus.import", {"file": admin.project.imports.get().file.name}, "has a wrong file"),
        ("corpus.sentence", {"start": 5, "end": 5}, "cannot be stored"),
        ("corpus.sentence", {"end": 10**6}, "ends beyond its text"),
        ("projects.project", {"votes_per_sentence": 0}, "has a wrong votes_per_sentence"),
        ("projects.element", {"colour": '"><script>'}, "has a wrong colour"),
        ("review.prediction", {"score": float("nan")}, "has a wrong score"),
        ("review.decision", {"reviewer": stranger}, "has a wrong reviewer"),
        ("campaigns.campaign", {"spent": "1e99"}, "has a wrong spent"),
        ("campaigns.weighing", {"crowd_model": {"workers": 7}}, "cannot be stored"),
        ("people", {"role": "owner"}, "cannot be stored"),
    ]:
        restoration = archivist.finish(archivist.send(Edited(GOOD).change(table, **change).zipped()))
        assert cause in restoration["job"]["error"], change
        assert everything_stored() == before, change
    assert contents(admin.project) == own


def test_flipped_bits_never_give_another_project(archivist):
    expected, before, chance = None, everything_stored(), random.Random(0)
    for _ in range(12):
        content = bytearray(GOOD)
        content[chance.randrange(len(content))] ^= 1 << chance.randrange(8)
        if (reply := archivist.send(bytes(content))).status_code == 409:
            continue
        if project := (restoration := archivist.finish(reply))["project"]:
            expected = expected or contents(archivist.restore(GOOD).project)["corpus.document"]
            assert contents(Project.objects.get(id=project))["corpus.document"] == expected
            before = everything_stored()
        else:
            assert "damaged" in restoration["job"]["error"]
            assert everything_stored() == before


def test_a_changed_file_is_noticed_and_those_before_it_are_taken_out(archivist):
    before, parts = everything_stored(), unzipped(GOOD)
    reply = archivist.send(zipped(parts | {"files/2": parts["files/2"] + b" "}))
    assert "files/2 has changed" in archivist.finish(reply)["job"]["error"]
    assert everything_stored() == before


def test_a_model_holds_settings_and_weights_alone(admin, highlighted, archivist):
    edited = Edited(archivist.archive())
    path = edited.rows("training.modelversion")[0]["archive"]
    model, before = unzipped(edited.parts[path]), everything_stored()
    fetching = json.loads(model["config.json"]) | {"_attn_implementation_internal": "some/kernel"}
    for more, cause in [
        ({"pytorch_model.bin": b""}, "model 1 is not as"),
        ({"../config.json": b"{}"}, "model 1 is not as"),
        ({"differences.safetensors": b""}, "model 1 is not as"),
        ({"config.json": json.dumps(fetching)}, "model 1 is not as"),
        ({"vocab.txt": bytes(60_000_000)}, "for each packed one"),
    ]:
        edited.parts[path] = zipped(model | more)
        assert cause in archivist.finish(archivist.send(edited.zipped()))["job"]["error"]
        assert everything_stored() == before


class Killed(BaseException):
    pass


def before_the_files(monkeypatch, event):
    """Once, when all the rows are stored."""
    add_files, events = unpacking.Unpacker._add_files, [event]

    def interrupted(unpacker):
        while events:
            events.pop()()
        add_files(unpacker)

    monkeypatch.setattr(unpacking.Unpacker, "_add_files", interrupted)


def test_a_half_restored_project_is_out_of_reach_and_goes_when_cancelled(admin, archivist, monkeypatch):
    before, reply = (
        everything_stored(),
        archivist.send(Edited(GOOD).change("projects.project", retrain_after=1).zipped()),
    )

    def look_and_cancel():
        assert admin.script.get(f"/api/v1/projects/{Project.objects.first().id}/").status_code == 404
        assess_where_due()
        retrain_where_due()
        assert not Job.objects.filter(status="waiting").exists()
        admin.script.post(f"/api/v1/restorations/{reply.json()['id']}/cancel/")

    before_the_files(monkeypatch, look_and_cancel)
    assert archivist.finish(reply)["job"]["status"] == "cancelled"
    assert everything_stored() == before


def test_a_restoration_whose_worker_died_makes_one_project(archivist, work, monkeypatch):
    def die():
        raise Killed

    before_the_files(monkeypatch, die)
    reply = archivist.send(GOOD)
    with pytest.raises(Killed):
        work()
    jobs.worker_died(Job.objects.get(status="running").worker)
    restored = Project.objects.get(id=archivist.finish(reply)["project"])
    assert Project.objects.count() == 2
    assert restored.documents.count() == len(Edited(GOOD).rows("corpus.document"))
    assert "Zoë (archived)" in [one.user.username for one in restored.contributors.all()]

import io
import json
import zipfile

import pytest

from annotation.commands import extract
from annotation.pico.crowd.models import Vote
from annotation.pico.review.models import Prediction
from annotation.pico.training import highlighter, versions
from inference.spans import model_folder
from reviewapp.celery import app as celery
from reviewapp.jobs.models import WorkerDevice
from tests import tiny


def live_for(admin, number):
    return admin.api("get", f"models/{number}").json()["live_for"]


def versions_shown(admin):
    documents = admin.api("get", "documents").json()["results"]
    return {span["model_version"] for document in documents for span in document["spans"]}


def test_a_retrain_reports_its_progress_and_the_first_model_waits(admin, aggregated, retrain, work):
    retrain()
    work()
    model = admin.api("get", "models/1").json()
    job, facts = model["job"], model["facts"]
    assert (facts["train_sentences"], facts["dev_sentences"]) == (72, 12)
    assert facts["scores"]["outcome"]["f1"] > 0.8
    assert job["done"] == job["total"] == job["curve"][-1][0]
    assert job["curve"][-1][1] < job["curve"][0][1]
    assert (model["live_for"], versions_shown(admin)) == ([], set())
    page = admin.get("models/1/").text
    assert all(words in page for words in ("<polyline", "Learning from votes", "You decide"))
    assert "Learning from votes" in admin.get("jobs/").text


def test_a_later_model_waits_for_the_admin_and_going_back_needs_no_new_work(
    admin, highlighted, retrain, work
):
    retrain(seed=1)
    work()
    assert (live_for(admin, 2), versions_shown(admin)) == ([], {1})
    admin.post("models/2/")
    work()
    assert (live_for(admin, 1), versions_shown(admin)) == ([], {2})

    predictions = Prediction.objects.count()
    admin.api("post", "models/1/promote")
    work()
    assert (versions_shown(admin), Prediction.objects.count()) == ({1}, predictions)


def test_training_without_votes_says_to_collect_some(project, retrain):
    assert "Collect some votes first" in retrain().text
    assert (project.model_versions.count(), project.jobs.count()) == (0, 0)


def test_retraining_aggregates_the_votes_whenever_they_have_changed(admin, project, retrain, work):
    def next_snapshot():
        model = admin.api("post", "models").json()
        admin.api("post", f"jobs/{model['job']['id']}/cancel")
        work()
        return model["snapshot"]

    admin.upload(tiny.corpus(7))
    work()
    retrain(epochs=1)
    work()
    model = admin.api("get", "models/1").json()
    assert (model["snapshot"], model["facts"]["train_sentences"], model["left_out"]) == (1, 36, [])
    assert next_snapshot() == 1
    admin.upload(tiny.corpus(1, start=7))
    work()
    assert next_snapshot() == 2
    admin.api("post", f"questions/{project.questions.first().id}/rule", {"ruling": "yes"})
    assert next_snapshot() == 3
    # As many votes as before, but one was taken back and given again.
    vote = Vote.objects.last()
    Vote.objects.filter(id=vote.id).delete()
    Vote.objects.create(question=vote.question, voter=vote.voter, slot=vote.slot, answer="yes")
    assert next_snapshot() == 4


def test_a_training_lets_its_snapshot_go_first_and_fails_without_it(admin, project, retrain, work):
    admin.upload(tiny.corpus(7))
    work()
    retrain()
    WorkerDevice.objects.create(queues="extraction, light, training", is_gpu=False)
    training = project.jobs.get(task="train")
    celery.tasks["train"](training.id)
    training.refresh_from_db()
    assert (training.status, training.last_message) == ("waiting", "Letting another job go first")
    admin.post(f"jobs/{project.snapshots.get().job_id}/cancel/")
    work()
    assert "The votes were not aggregated" in admin.get("models/1/").text


def test_too_few_votes_that_were_not_aggregated_fail_with_what_is_missing(admin, retrain, work):
    admin.upload(tiny.corpus(2))
    work()
    retrain()
    work()
    assert "Population needs 1 more “yes” sentence for training" in admin.get("models/1/").text


def test_too_few_labels_say_what_is_missing(admin, project, retrain, work):
    records = [tiny.record(number, ["population", "outcome"]) for number in range(3)]
    for sentence in (sentence for record in records for sentence in record["sentences"]):
        sentence["votes"]["outcome"] = {"w1": 0}
    admin.upload(tiny.as_lines(records))
    work()
    admin.post("targets/")
    work()
    page = retrain().text
    assert "Population needs 1 more “yes” sentence for training." in page
    assert "Intervention has no labelled sentences." in page
    assert "Outcome needs 5 more “yes” sentences for training, 1 more “yes” sentence for development." in page
    assert not project.model_versions.exists()


def test_an_element_without_labels_is_left_out_and_the_rest_train(admin, retrain, work):
    admin.upload(tiny.corpus(elements=["population"]))
    work()
    admin.post("targets/")
    work()
    assert "Left out of this model: Intervention has no labelled sentences." in retrain(epochs=1).text
    work()
    assert admin.api("post", "models/1/promote").json()["live_for"] == ["population"]
    refusal = admin.api("post", "models/live", {"element": "outcome", "version": 1})
    assert (refusal.status_code, live_for(admin, 1)) == (409, ["population"])


def test_test_abstracts_are_never_learnt_from(admin, aggregated, retrain, work):
    admin.upload(tiny.corpus(5, start=50), split="test")
    work()
    admin.post("targets/")
    work()
    retrain(epochs=1)
    work(limit=1)
    facts = admin.api("get", "models/1").json()["facts"]
    assert (facts["train_sentences"], facts["dev_sentences"]) == (72, 12)


def test_pressing_retrain_twice_trains_once(aggregated, project, retrain):
    retrain()
    assert "already being trained" in retrain().text
    assert project.model_versions.count() == 1


def test_a_wrong_backbone_fails_the_job_in_plain_words(admin, aggregated, retrain, work):
    retrain(backbone="nobody/nothing")
    work()
    assert "“nobody/nothing” could not be loaded" in admin.get("models/1/").text
    assert admin.api("post", "models/1/promote").status_code == 409


def test_a_downloaded_model_opens_as_a_folder(admin, highlighted, tmp_path):
    zipfile.ZipFile(io.BytesIO(admin.get("models/1/download/").getvalue())).extractall(tmp_path)
    assert model_folder.load(tmp_path).elements == list(tiny.CUES)


def test_a_damaged_model_file_stops_highlighting_until_it_is_restored(
    admin, aggregated, project, retrain, work
):
    retrain(epochs=2)
    work()
    admin.post("models/1/")
    versions.load_stored.cache_clear()
    with project.model_versions.get().archive.open("r+b") as file:
        file.write(b"XX")
    work()
    assert "missing or damaged" in admin.get("jobs/").text
    assert "Highlighting has stopped" in admin.get("review/").text

    with project.model_versions.get().archive.open("r+b") as file:
        file.write(b"PK")
    admin.post("review/resume/")
    work()
    assert "All 14 abstracts are highlighted" in admin.get("jobs/").text


def test_highlighting_lets_a_retrain_go_first(admin, aggregated, project, retrain, work, monkeypatch):
    monkeypatch.setattr(highlighter, "TURN_SECONDS", 0)
    retrain(epochs=1, method="masked")
    work()
    admin.post("models/1/")
    retrain(epochs=1)
    work(limit=1)
    job = project.jobs.get(task="highlight")
    assert (job.status, job.last_message) == ("waiting", "Letting another job go first")
    assert project.documents.filter(readings__shown=True).distinct().count() == 1


def test_the_overview_always_names_the_next_step(admin, retrain, work):
    steps = [
        lambda: admin.upload(b"title\nNo votes\n"),
        lambda: admin.upload(tiny.corpus()),
        lambda: admin.post("targets/"),
        lambda: retrain(epochs=1),
        lambda: admin.post("models/live/", element="outcome", version=1),
    ]
    advice = [admin.get().context["overview"].next_step]
    for step in steps:
        step()
        work()
        advice.append(admin.get().context["overview"].next_step)
    assert advice == ["import", "label", "aggregate", "retrain", "choose", "review"]


def test_a_project_with_no_development_abstracts_is_told_so(admin, retrain, work):
    admin.upload(tiny.corpus(), split="train")
    work()
    admin.post("targets/")
    work()
    assert "No abstract is set aside for development" in retrain().text
    assert "too few targets to train on" in admin.get().text


def test_the_overview_notices_stopped_highlighting_and_many_new_votes(admin, highlighted, project, work):
    admin.upload(tiny.corpus(7, start=50))
    work(limit=1)
    admin.post(f"jobs/{project.jobs.first().id}/cancel/")
    assert all(words in admin.get().text for words in ("Highlighting has stopped", "Aggregate votes"))


@pytest.mark.parametrize("fault", ["gone", "damaged"])
def test_a_model_whose_file_is_not_whole_neither_goes_live_nor_downloads(admin, highlighted, project, fault):
    admin.post("models/live/", element="outcome", version="none")
    archive = project.model_versions.get().archive
    archive.storage.delete(archive.name)
    if fault == "damaged":
        archive.storage.save(archive.name, io.BytesIO(b"PK"))
    replies = [
        admin.post("models/1/"),
        admin.post("models/live/", element="outcome", version=1),
        admin.api("post", "models/1/promote"),
        admin.api("get", "models/1/download"),
    ]
    assert all("missing or damaged" in reply.text for reply in replies)
    assert live_for(admin, 1) == ["population", "intervention"]


def test_a_downloaded_masked_model_keeps_its_projects_limits(
    admin, aggregated, project, retrain, work, tmp_path
):
    project.elements.update(max_words=1)
    retrain(method="masked")
    work()
    zipfile.ZipFile(io.BytesIO(admin.get("models/1/download/").getvalue())).extractall(tmp_path / "model")
    (tmp_path / "in.jsonl").write_bytes(tiny.corpus(1))
    extract.run([tmp_path / "in.jsonl"], tmp_path / "out.jsonl", tmp_path / "model", sensitive=False)
    spans = json.loads((tmp_path / "out.jsonl").read_text())["spans"]
    assert {len(span["text"].split()) for own in spans.values() for span in own} == {1}

"""A span method is one class and one entry in the registry, and any other name is refused."""

import io
import json
import subprocess
import sys
import zipfile

import pytest
from django.core.management import call_command

from annotation.pico.training import versions
from inference.errors import ModelError
from inference.spans import model_folder, registry
from inference.spans.training import Parent, TrainingProgress, TrainingSettings, train
from tests import tiny
from tests.commands.test_commands import lines_of, picolight, refusal, training, write
from tests.inference.spans.keyword_method import KEYWORDS, KeywordModel

UNKNOWN = "no span method called “keywords”. Picolight has one-pass, masked, taught."


@pytest.fixture
def keywords(monkeypatch):
    monkeypatch.setattr(registry, "METHODS", [*registry.METHODS, KEYWORDS])


def cues_in(text):
    return {(element, *span) for element in tiny.CUES for span in tiny.cue_spans(text, element)}


def extracted(folder):
    """The spans that the model in `folder/model` finds in a new abstract, and those that it should."""
    unseen = write(folder / "unseen.jsonl", tiny.corpus(1, start=200))
    picolight("extract", unseen, "--model", folder / "model", "--output", folder / "out.jsonl")
    (line,) = lines_of(folder / "out.jsonl")
    found = {(key, span["start"], span["end"]) for key, own in line["spans"].items() for span in own}
    return found, cues_in(line["text"])


def test_the_commands_train_and_extract_with_a_third_method(keywords, tmp_path):
    picolight(*training(tmp_path, "unused"), "--method", "keywords")
    card = json.loads((tmp_path / "model/picolight.json").read_text())
    assert (card["method"], card["scores"]["outcome"]["f1"]) == ("keywords", 1)
    found, cues = extracted(tmp_path)
    assert found == cues != set()


def test_the_app_trains_highlights_and_downloads_with_a_third_method(
    keywords, starter, admin, aggregated, retrain, work, tmp_path
):
    assert "Keywords: words seen only in a yes" in admin.get("models/").text
    retrain(method="keywords", backbone="")
    work()
    assert "Model 1 is ready" in admin.post("models/1/").text
    work()
    for document in admin.api("get", "documents").json()["results"]:
        assert {span["model_version"] for span in document["spans"]} == {1}
        assert {(s["element"], s["start"], s["end"]) for s in document["spans"]} == cues_in(document["text"])
    zipfile.ZipFile(io.BytesIO(admin.get("models/1/download/").getvalue())).extractall(tmp_path / "model")
    found, cues = extracted(tmp_path)
    assert found == cues

    # Each method starts only from a model that it can go on training.
    for method in ("keywords", "one-pass"):
        admin.api("post", "models", {"method": method})
        work()
    first, second, third = (admin.api("get", f"models/{number}").json() for number in (1, 2, 3))
    assert [model["parent"] for model in (first, second, third)] == [None, 1, 0]
    assert (second["facts"]["had_parent"], third["job"]["status"]) == (True, "done")


def test_a_third_method_needs_no_migration(keywords, db):
    call_command("makemigrations", "training", check=True, dry_run=True, verbosity=0)


def test_the_commands_refuse_an_unknown_method(tmp_path, capsys):
    with pytest.raises(SystemExit):
        picolight(*training(tmp_path, "unused"), "--method", "keywords")
    assert "invalid choice: 'keywords'" in capsys.readouterr().err

    write(tmp_path / "picolight.json", json.dumps({"format": 1, "method": "keywords", "elements": []}))
    message = refusal("extract", tmp_path / "dev.jsonl", "--model", tmp_path, "--output", tmp_path / "out")
    assert message == f"{tmp_path}: There is {UNKNOWN}"


def test_the_app_refuses_an_unknown_method(admin, aggregated, project, retrain):
    assert "keywords is not one of the available choices" in retrain(method="keywords").text
    assert admin.api("post", "models", {"method": "keywords"}).status_code == 400
    assert not project.model_versions.exists()


def test_jobs_fail_in_plain_words_on_a_host_that_lacks_the_method(
    keywords, admin, aggregated, project, retrain, work
):
    retrain(method="keywords")
    work()
    admin.post("models/1/")
    retrain(method="keywords")
    registry.METHODS.remove(KEYWORDS)
    versions.load_stored.cache_clear()
    work()
    for task in ("train", "highlight"):
        assert project.jobs.filter(task=task).latest("id").error == f"There is {UNKNOWN}"


def test_training_refuses_an_unknown_method_and_a_parent_of_the_wrong_one(keywords):
    def trained(method, parent=None):
        return train([], [], [], TrainingSettings("unused", method=method), TrainingProgress(), parent)

    with pytest.raises(ModelError, match="no span method called “tagger”"):
        trained("tagger")
    with pytest.raises(ModelError, match="one-pass method cannot start from a keywords model"):
        trained("one-pass", Parent(KeywordModel({})))


def test_an_unregistered_subclass_is_not_saved_as_the_method_that_it_extends(keywords, tmp_path):
    class Variant(KeywordModel):
        pass

    with pytest.raises(ModelError, match="Variant is not registered"):
        model_folder.save(Variant({}), tmp_path, {})


def test_the_interface_needs_no_torch():
    code = (
        "import sys, inference.spans.model_folder, inference.spans.training; sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

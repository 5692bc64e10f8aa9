import gc
import os

import pytest
from hypothesis import settings

from tests import tiny

# No test may reach the model hub.
os.environ["HF_HUB_OFFLINE"] = "1"
# The shipped starter needs its backbone from the hub.
os.environ["PICOLIGHT_STARTER"] = "none"
os.environ["PICOLIGHT_EMBEDDER"] = "none"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # Or each full collection would walk all that the tests have imported.


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backbone")
    tiny.save_backbone(folder)
    return str(folder)


@pytest.fixture(scope="session")
def starter_folder(tmp_path_factory, backbone):
    folder = tmp_path_factory.mktemp("starter")
    tiny.save_starter(folder, backbone)
    return folder


@pytest.fixture
def starter(starter_folder, monkeypatch):
    monkeypatch.setenv("PICOLIGHT_STARTER", str(starter_folder))


@pytest.fixture(scope="session")
def qa_folder(tmp_path_factory, backbone):
    folder = tmp_path_factory.mktemp("qa")
    tiny.save_qa_model(folder, backbone)
    return str(folder)


@pytest.fixture
def qa_model(qa_folder, monkeypatch):
    monkeypatch.setenv("PICOLIGHT_QA_MODEL", qa_folder)

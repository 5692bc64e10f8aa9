import psutil

from benchmarks._installation import wait_for
from tests import tiny


def start_training(app):
    """Long enough to be caught in the act."""
    app.create_admin()
    app.api("POST", "projects", json={"name": "Faults"})
    app.api("POST", "projects/1/imports", files={"file": tiny.corpus(30)})
    app.finished("projects/1/imports/1")
    app.api("POST", "projects/1/snapshots")
    app.finished("projects/1/snapshots/1")
    app.api("POST", "projects/1/models", json={"epochs": 15})
    wait_for(lambda: training(app)["status"] == "running")


def training(app, number=1):
    return app.api("GET", f"projects/1/models/{number}")["job"]


def test_a_worker_killed_in_training_is_replaced_and_the_model_still_comes(app):
    start_training(app)
    for worker in app.process.children():
        worker.kill()

    model = app.finished("projects/1/models/1")
    assert "The job worker stopped unexpectedly. Trying again (2 of 3)" in model["job"]["log"]
    assert app.api("POST", "projects/1/models/1/promote")["live_for"] == list(tiny.CUES)
    wait_for(lambda: app.api("GET", "projects/1/documents/30")["spans"])

    app.api("POST", "projects/1/models", json={"epochs": 100})
    wait_for(lambda: training(app, 2)["done"])
    app.api("POST", f"projects/1/jobs/{training(app, 2)['id']}/cancel")
    wait_for(lambda: training(app, 2)["status"] == "cancelled")
    assert app.api("GET", "projects/1/models/1")["live_for"] == list(tiny.CUES)


def test_stopping_ends_every_process_and_the_next_start_takes_up_the_work(installation):
    with installation as app:
        start_training(app)
        workers = app.process.children(recursive=True)
    assert len(workers) >= 2
    assert psutil.wait_procs(workers, timeout=10)[1] == []

    with installation as app:
        assert "Picolight was stopped" in app.finished("projects/1/models/1")["job"]["log"]

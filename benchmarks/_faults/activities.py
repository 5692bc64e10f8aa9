"""The work that a fault interrupts, each kind in a project of its own."""

from itertools import count

from annotation.documents.corpus.models import Sentence
from annotation.projects.models import Project
from benchmarks._faults.people import People, call
from benchmarks._installation import Installation, wait_for
from reviewapp.jobs.models import Job
from tests import tiny

ACTIVITIES = ("voting", "import", "training", "extraction")
# Each job is long enough to be caught in the act.
IMPORTED, TRAINED_ON, EXTRACTED = 500, 20, 600
EPOCHS = 30
# Enough that nobody runs out of sentences.
VOTED_ON_PER_FAULT = 30


class Activities:
    def __init__(self, app: Installation, faults: int) -> None:
        self.app, self._numbers, self._span_limits = app, count(), count(11)
        # By import: how many records and votes its file had.
        self.files: dict[int, tuple[int, int]] = {}
        self.voting = self._project("Voting", VOTED_ON_PER_FAULT * faults, with_votes=False)
        self.training = self._project("Training", TRAINED_ON)
        self.extraction = self._project("Extraction", EXTRACTED, with_votes=False)
        self.aggregate()

    def people(self) -> People:
        """The campaign is on an element of its own, which has no lessons to go through."""
        self._post(f"{self.voting}/elements", name="Harm", question="Is any harm reported?")
        settings = {"elements": ["harm"], "votes_per_sentence": 7, "stop_early": False, "min_seconds": 0}
        made = self._post(f"{self.voting}/campaigns", name="Faults", cap=5000, **settings)
        campaign = f"{self.voting}/campaigns/{made['id']}"
        wait_for(lambda: call(self.app, "GET", campaign)["ready"])
        sentences = Sentence.objects.filter(document__project__name="Voting").values_list("document", "start")
        return People(
            self.app, self.voting, self._post(f"{campaign}/state", state="open")["link"], [*sentences]
        )

    def start(self, activity: str) -> Job | None:
        """Voting never stops, and has no job of its own."""
        if activity == "import":
            return self.upload(self._post_project("Import"), IMPORTED)
        if activity == "training":
            return _job(self._post(f"{self.training}/models", start="backbone", epochs=EPOCHS))
        if activity == "extraction":
            element = call(self.app, "GET", f"{self.extraction}/elements")["results"][0]["id"]
            limit = {"max_words": next(self._span_limits) % 50 + 1, "max_spans": 3}
            call(self.app, "PATCH", f"{self.extraction}/elements/{element}", json=limit)
            return Project.objects.get(name="Extraction").jobs.filter(task="highlight").first()
        return None

    def upload(self, project: str, records: int, with_votes: bool = True) -> Job:
        file = tiny.corpus(records, 10_000 * next(self._numbers), tiny.CUES if with_votes else ())
        source = call(self.app, "POST", f"{project}/imports", files={"file": file})
        self.files[source["id"]] = records, file.count(b'"w1"') * 3
        return _job(source)

    def aggregate(self) -> Job:
        return _job(self._post(f"{self.training}/snapshots"))

    def _project(self, name: str, records: int, with_votes: bool = True) -> str:
        job = self.upload(project := self._post_project(name), records, with_votes)
        wait_for(lambda: Job.objects.get(id=job.id).finished_at)
        return project

    def _post_project(self, name: str) -> str:
        return f"projects/{self._post('projects', name=name)['id']}"

    def _post(self, path: str, **fields: object) -> dict:
        return call(self.app, "POST", path, json=fields)


def _job(reply: dict) -> Job:
    return Job.objects.get(id=reply["job"]["id"])

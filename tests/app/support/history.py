"""Gives a project a random past, as its people would."""

import random

from django.core.files.uploadedfile import SimpleUploadedFile

from inference.text.words import word_offsets
from tests import tiny
from tests.app.support.crowd import Crowd, Stranger
from tests.app.support.reporting import finish

AWKWARD = [
    *(
        "👩‍⚕️ 𝒳",
        "nai\u0308ve",
        "<b>&amp;</b>",
        '"quoted", \\n',
        "=1+1",
        "%s %(x)s ?",
        "'; --",
        "مرضى",
        "a\u2028b",
    ),
    *("null", "1e999", "files/1"),
]


class History:
    def __init__(self, seed, admin, colleagues, work):
        self.chance = random.Random(seed)
        self.admin, self.project, self.work = admin, admin.project, work
        self.people = [admin, *colleagues]
        self.crowd = Crowd(admin, work)

    def live(self, more=3):
        """Each kind of event once and some again, in any order."""
        events = [
            *(self.import_votes, self.import_citations, self.add_element, self.vote, self.run_campaign),
            *(self.aggregate, self.review, self.review_blind, self.link_records, self.screen),
        ]
        events += self.chance.choices(events, k=more)
        self.chance.shuffle(events)
        for event in [self.import_votes, *events]:
            event()
            self.work()

    def words(self):
        return " ".join(["Some", *self.chance.sample(AWKWARD + tiny.DRUGS, 3), "words"])

    def document(self):
        return self.chance.choice(self.project.documents.listed())

    def import_votes(self):
        self.admin.upload(tiny.corpus(2, start=self.chance.randrange(6)), f"{self.words()}.jsonl")

    def import_citations(self):
        records = [
            f"TY  - JOUR\nTI  - {self.chance.getrandbits(99):x} {self.words()}\n"
            f"AU  - {self.words()}\nAB  - {self.words()}. In adults.{' More.' * more}\n"
            f"N1  - {self.words()}\nPY  - {self.chance.randrange(1950, 2025)}\nER  - \n"
            for more in (0, 20)
        ]
        self.admin.upload("".join([*records, records[0], "TY  - JOUR\nER  - \n"]).encode(), "search.ris")

    def add_element(self):
        given = {"name": f"Harm {self.project.elements.count()}", "question": self.words()}
        assert self.admin.api("post", "elements", given).status_code == 201
        settings = {"description": self.words(), "votes_per_sentence": 5, "retrain_after": 10_000}
        assert self.admin.script.patch(f"/api/v1/projects/{self.project.id}/", settings).status_code == 200

    def vote(self):
        voter = self.chance.choice(self.people)
        for _ in range(3):
            if (reply := voter.api("post", "questions/next")).status_code == 200:
                answer = self.chance.choice(["yes", "no", "unsure"])
                voter.api("post", f"questions/{reply.json()['id']}/vote", {"answer": answer})
        ruled = self.chance.choice(self.project.questions.order_by("id"))
        self.admin.api("post", f"questions/{ruled.id}/rule", {"ruling": "yes"})

    def run_campaign(self):
        self.crowd.add_gold(2)
        campaign = self.crowd.open(name=self.words(), votes_per_sentence=7, pay_per_answer="0.0125", cap=12)
        for number in range(2):
            stranger = Stranger(campaign, PROLIFIC_PID=f"p{number}").qualify()
            stranger.finish(seconds=self.chance.uniform(2, 9))
        if self.chance.random() < 0.5:
            self.crowd.act_on(0, "exclude")
        self.crowd.api("post", "payouts", {"workers": [self.crowd.workers()[1]["id"]]})
        self.crowd.assess()
        self.crowd.api("post", "state", {"state": self.chance.choice(["paused", "closed"])})

    def aggregate(self):
        self.admin.api("post", "snapshots")

    def review(self):
        self.mark(self.chance.choice(self.people), self.document())

    def review_blind(self):
        self.import_citations()
        self.work()
        pair = self.chance.sample(self.people, 2)
        given = {"reviewers": [one.user.username for one in pair], "source": self.project.imports.first().id}
        assert self.admin.api("post", "dual-review", given).status_code == 201
        document = self.project.documents.exclude(dual_review=None).last()
        for reviewer in pair:
            self.mark(reviewer, document)
        if self.chance.random() < 0.7:
            differences = self.admin.api("get", f"dual-review/{document.id}").json()["differences"]
            choices = self.chance.choices(["first", "second", "neither"], k=len(differences))
            self.admin.api("post", f"dual-review/{document.id}/adjudicate", {"choices": choices})

    def mark(self, reviewer, document):
        """Adds two spans and moves one, writes a note, and calls it complete."""
        path = f"documents/{document.id}"
        kept, old, new = (
            {
                "element": self.chance.choice(list(tiny.CUES)),
                "start": start,
                "end": end,
                "verdict": "accepted",
            }
            for start, end in self.chance.sample(word_offsets(document.text), 3)
        )
        for changes in ([kept, old], [old | {"verdict": "rejected"}, new]):
            reviewer.api("post", f"{path}/changes", {"changes": changes})
        reviewer.api("post", f"{path}/notes", {"text": self.words()})
        reviewer.api("post", f"{path}/complete", {"accept_the_rest": True})

    def screen(self):
        given = {"name": self.words(), "outcome": self.words(), "is_dual": self.chance.random() < 0.5}
        review, document = self.admin.api("post", "reviews", given).json(), self.document()
        for person in self.people:
            verdict = {"verdict": self.chance.choice(["include", "exclude"]), "reason": self.words()}
            person.api("put", f"reviews/{review['id']}/records/{document.id}", verdict)
        file = SimpleUploadedFile("earlier.csv", f"picolight_id,decision\n{document.id},yes".encode())
        self.admin.post(f"screening/{review['id']}/files/", file=file, stage="screening")
        finish("import-decisions")

    def link_records(self):
        """A merge into a later record, whose abstract is fuller, is a link that points ahead."""
        self.import_citations()
        self.work()
        one, other = self.project.imports.first().documents.listed()[:2]
        merged = self.admin.api("post", "duplicates", {"first": one.id, "second": other.id})
        assert merged.status_code in (200, 201)
        reports = [self.project.documents.first().id, one.id]
        assert (
            self.admin.api("post", "studies", {"documents": reports, "name": self.words()}).status_code == 201
        )

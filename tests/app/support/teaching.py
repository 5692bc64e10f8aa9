"""Someone who teaches the made-up corpus's drugs as a new element, through the API."""

from annotation.pico.teaching.services import teach_where_due
from tests import tiny


def drugs_in(text):
    return [list(span) for span in tiny.cue_spans(text, "intervention")]


class Teacher:
    def __init__(self, person, work, element_id):
        self.person, self.work, self.id = person, work, element_id

    @classmethod
    def start(cls, admin, work, name="Drug"):
        admin.post(
            "teach/new/", name=name, question="Is a drug named?", ask="we saw", seed_words="zinc, honey"
        )
        work()
        return cls(admin, work, admin.project.elements.get(name=name).id)

    def api(self, method, action="", data=None):
        return self.person.api(method, f"teaching/{self.id}/{action}".rstrip("/"), data)

    def page(self, step):
        return self.person.get(f"teach/{self.id}/", step=step)

    def prompts(self):
        return self.api("get", "prompts").json()["results"]

    def say(self, prompt, said, spans=()):
        return self.api("post", "answer", {"sentence": prompt["sentence"], "said": said, "spans": spans})

    def show(self, count=10, marks=drugs_in):
        """Marks this many examples, and says no on the way."""
        while count:
            spans = drugs_in((prompt := self.prompts()[0])["text"])
            assert self.say(prompt, "marked" if spans else "no", marks(prompt["text"])).status_code == 201
            count -= bool(spans)
        self.work()
        teach_where_due()  # For answers that came while it was guessing again.
        self.work()

    def mark_sample(self, count=100):
        unmarked = [one for one in self.api("get", "sample").json()["results"] if not one["marked_at"]]
        for one in unmarked[:count]:
            self.api("post", "mark", {"document": one["document"], "spans": drugs_in(one["text"])})
        return self.check()

    def check(self):
        return self.api("get").json()

    def make_live(self, number, key="drug"):
        self.person.post("models/live/", element=key, version=number)
        self.work()

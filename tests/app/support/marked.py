"""Documents with the spans that a test chooses, as the model and reviewers would have left them."""

import csv
import io

from annotation.pico.review.models import Assignment, DualReview, Reading
from tests import tiny


class Marked:
    def __init__(self, admin, work):
        self.admin, self.project, self.work = admin, admin.project, work

    def add(self, *records, name="search.jsonl"):
        """Each is a corpus line, or only its text."""
        lines = tiny.as_lines({"text": one} if isinstance(one, str) else one for one in records)
        return self.upload(lines, name)

    def upload(self, content, name):
        self.admin.upload(content, name)
        self.work()
        return list(self.project.imports.first().documents.all())

    def suggest(self, document, **words):
        """The model has read it for every element, and found these."""
        for element in self.project.elements.all():
            limits = {"max_words": element.max_words, "max_spans": element.max_spans, "sensitive": False}
            reading = Reading.objects.create(document=document, element=element, version=1, **limits)
            for found in words.get(element.key, []):
                reading.predictions.create(score=0.5, **place(document, found))

    def decide(self, document, element, words, verdict="accepted"):
        decision = {"element": element, "verdict": verdict, **place(document, words)}
        reply = self.admin.api("post", f"documents/{document.id}/decisions", decision)
        assert reply.status_code == 200, reply.json()

    def decide_blind(self, document, element, words):
        user = self.admin.user
        document.decisions.create(
            assignment=Assignment.objects.create(
                review=DualReview.objects.create(document=document), reviewer=user
            ),
            element=self.project.elements.get(key=element),
            verdict="accepted",
            reviewer=user,
            **place(document, words),
        )

    def merge(self, copy, into):
        copy.merged_into = into
        copy.save()

    def link(self, name, *reports):
        self.project.studies.create(name=name).reports.set(reports)

    def file(self, name, **query):
        reply = self.admin.get(f"evidence/exports/{name}", **query)
        assert reply.streaming, reply.status_code
        return reply.getvalue()

    def rows(self, name, **query):
        return list(csv.DictReader(io.StringIO(self.file(name, **query).decode("utf-8-sig"), newline="")))


def place(document, words):
    start = document.text.index(words)
    return {"start": start, "end": start + len(words)}

"""A project that counts as large however small it is, and gains highlighted abstracts on demand."""

from datetime import timedelta

from django.db.models import F

from annotation.management.overview import totals
from annotation.pico.campaigns import dashboard
from annotation.pico.review import highlighting
from annotation.pico.review.models import LiveModel
from annotation.projects.models import Totals
from reviewapp.jobs.models import Job
from tests import tiny
from tests.app.support.marked import Marked


class Growing(Marked):
    def __init__(self, admin, work, monkeypatch):
        super().__init__(admin, work)
        monkeypatch.setattr(totals, "LARGEST_COUNTED_LIVE", 0)
        monkeypatch.setattr(dashboard, "LARGEST_COUNTED_LIVE", 0)
        monkeypatch.setattr(highlighting, "NEWEST", 1)
        for element in self.project.elements.all():
            LiveModel.objects.create(element=element, version=1)

    def bring(self, count, voted_on=("population",)):
        """The job that would highlight them is left waiting."""
        self.admin.upload(tiny.corpus(count, start=self.project.documents.count(), elements=voted_on))
        self.work(1)
        return list(self.project.imports.first().documents.all())

    def grow(self, count, **options):
        documents = self.bring(count, **options)
        for document in documents:
            self.suggest(document, outcome=[document.text[:4]])
        self.work()
        return documents

    def count_later(self, minutes=5):
        """As the scheduler would."""
        gap = timedelta(minutes=minutes)
        Totals.objects.update(counted_at=F("counted_at") - gap)
        Job.objects.update(finished_at=F("finished_at") - gap)
        totals.count_where_due()

"""Compares the database and the stored models with what was acknowledged."""

import hashlib
from collections import Counter
from zipfile import BadZipFile, ZipFile

from django.db.models import Count, Sum

from annotation.documents.corpus.models import Import
from annotation.pico.campaigns.models import PAID, Campaign, Task
from annotation.pico.crowd.models import Snapshot, Vote
from annotation.pico.review.highlighting import waiting_documents
from annotation.pico.review.models import Decision, LiveModel, Prediction
from annotation.pico.training.models import ModelVersion
from annotation.projects.models import Project
from benchmarks._faults.people import People
from reviewapp.jobs.models import Job, Status


def audit(people: People, files: dict[int, tuple[int, int]], stuck: list[Job]) -> dict[str, int]:
    surpluses = [*_of_people(people), *_of_imports(files), *_of_jobs()]
    return {
        "lost": -sum(min(0, surplus) for surplus in surpluses),
        "duplicated": sum(max(0, surplus) for surplus in surpluses),
        "stuck_jobs": len(stuck),
        "bad_models": _bad_models(),
        "trainings_resumed": Job.objects.filter(log__contains="Resuming from the checkpoint").count(),
        "votes_acknowledged": len(people.answers) + len(people.votes),
        "corrections_acknowledged": len(people.corrections),
    }


def _of_people(people: People) -> list[int]:
    """Here and below: for each thing, how many more times it is stored than it should be."""
    cast = set(Vote.objects.filter(voter__workers__isnull=False).values_list("question", "voter", "answer"))
    paid = Task.objects.filter(PAID).values_list("id", "question", "worker__voter", "reply")
    answers = Counter((task, reply) for task, *asked, reply in paid if (*asked, reply) in cast)
    votes = Counter(Vote.objects.filter(voter__user__isnull=False).values_list("question", "answer"))
    corrections = Counter(Decision.objects.values_list("document", "start"))
    pairs: list[tuple[Counter, set]] = [
        (answers, people.answers),
        (votes, people.votes),
        (corrections, people.corrections),
    ]
    return [
        *(stored[one] - (one in given) for stored, given in pairs for one in {*stored, *given}),
        len(cast) - len(people.answers),
        Campaign.objects.aggregate(all=Sum("paid_answers"))["all"] - len(people.answers),
    ]


def _of_imports(files: dict[int, tuple[int, int]]) -> list[int]:
    surpluses = [Import.objects.count() - len(files)]
    for source, (records, votes) in files.items():
        stored = Vote.objects.filter(question__sentence__document__source=source).exclude(
            voter__imported_name=""
        )
        report = Import.objects.get(id=source)
        surpluses += [report.documents.count() - records, report.read - records, stored.count() - votes]
    return surpluses


def _of_jobs() -> list[int]:
    spans = Prediction.objects.values("reading", "start", "end").annotate(times=Count("id"))
    targets = [snapshot.targets.count() for snapshot in Snapshot.objects.order_by("id")]
    return [
        spans.filter(times__gt=1).count(),
        *(count - targets[0] for count in targets),
        *(-waiting_documents(project).count() for project in Project.objects.all()),
    ]


def _bad_models() -> int:
    """All were trained alike, so each must have the weights of the first, which met no fault."""
    finished = ModelVersion.objects.filter(job__status=Status.DONE).order_by("id")
    weights = [_weights(version) for version in finished]
    unfinished_but_live = LiveModel.objects.exclude(version__in=finished.values("number")).count()
    return unfinished_but_live + sum(not own or own != weights[0] for own in weights)


def _weights(version: ModelVersion) -> list[bytes]:
    try:
        with version.archive.open("rb") as stored:
            if hashlib.sha256(stored.read()).hexdigest() != version.sha256:
                return []
            with ZipFile(stored) as folder:
                return [folder.read(name) for name in folder.namelist() if name.endswith(".safetensors")]
    except (OSError, BadZipFile):
        return []

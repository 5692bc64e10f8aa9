"""Makes the demo project from `abstracts.txt`, with the votes of simulated workers."""

import json
import random
from importlib.resources import files
from typing import Any

from django.core.files.base import ContentFile
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from annotation.documents.importing.services import start_import
from annotation.projects.services import create_project
from reviewapp.accounts.views import signed_in

ELEMENTS = {"P": "population", "I": "intervention", "C": "comparator", "O": "outcome"}
VOTES_PER_SENTENCE = 5
# Every so many abstracts, one is a vote short, which leaves the newcomer something to label.
UNFINISHED_EVERY = 6
# How often each finds a true yes, and a true no. Like a real crowd, they miss more than they invent.
WORKERS = {
    "simulated-careful-1": (0.96, 0.98),
    "simulated-careful-2": (0.94, 0.97),
    "simulated-careful-3": (0.92, 0.98),
    "simulated-average-1": (0.85, 0.95),
    "simulated-average-2": (0.82, 0.96),
    "simulated-hasty": (0.60, 0.97),
    "simulated-eager": (0.95, 0.75),
    "simulated-guesser": (0.50, 0.65),
}


@require_POST
@transaction.atomic
def create(request: HttpRequest) -> HttpResponse:
    """Makes a demo project. Its abstracts go through the same import as any file."""
    project = create_project(
        signed_in(request),
        name="Demo: fictional trials",
        description="Made-up abstracts that already have votes, so that you can go straight to training.",
        votes_per_sentence=VOTES_PER_SENTENCE,
        is_demo=True,
    )
    start_import(project.memberships.get(), ContentFile(_corpus(), name="fictional-trials.jsonl"))
    return redirect("overview", project.id)


def _corpus() -> bytes:
    """The abstracts and their votes, as corpus JSON Lines."""
    chance = random.Random(0)
    _header, *abstracts = (files(__package__) / "abstracts.txt").read_text("utf-8").strip().split("\n\n")
    lines = (json.dumps(_record(number, abstract, chance)) for number, abstract in enumerate(abstracts, 1))
    return "\n".join(lines).encode()


def _record(number: int, abstract: str, chance: random.Random) -> dict[str, Any]:
    workers = chance.sample(list(WORKERS), VOTES_PER_SENTENCE - (number % UNFINISHED_EVERY == 1))
    text, sentences = "", []
    for line in abstract.splitlines():
        labels, sentence = line.split(" ", 1)
        votes = {
            element: {worker: _vote(worker, letter in labels, chance) for worker in workers}
            for letter, element in ELEMENTS.items()
        }
        sentences.append({"start": len(text), "end": len(text) + len(sentence), "votes": votes})
        text += sentence + (" " if text else "\n\n")
    return {
        "id": f"fictional-{number}",
        "journal": "Fictional",
        "text": text.rstrip(),
        "sentences": sentences,
    }


def _vote(worker: str, truth: bool, chance: random.Random) -> int:
    sensitivity, specificity = WORKERS[worker]
    return int(chance.random() < (sensitivity if truth else 1 - specificity))

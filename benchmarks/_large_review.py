"""A review of very many records: the screening corpora's texts over and over, with random embeddings."""

import sys
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from django.db import connection
from django.test import Client
from django.utils import timezone
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from annotation.commands.simulate import finished_review
from annotation.documents.corpus.models import Document
from annotation.projects.services import create_project
from annotation.reviews.screening.models import Candidate, Embedding, Ranking, Review
from annotation.reviews.screening.queue import next_document_id
from annotation.reviews.screening.services import create_review
from annotation.reviews.screening.tasks import VECTOR_DTYPE, features_of, rank
from inference.ranking.settings import embedder_name
from reviewapp.accounts.models import User
from reviewapp.jobs.models import Job

SCREENED = (100, 1000, 5000)
ROUNDS = 5
DIMENSIONS = 384


def measure(data: Path, abstracts: int) -> dict[str, Any]:
    print(f"Storing {abstracts:,} abstracts", file=sys.stderr)
    review, included = _build(data, abstracts)
    figures: dict[str, Any] = {"database": connection.vendor, "abstracts": abstracts}
    figures["first_ranking_seconds"] = round(_seconds(lambda: _relearn(review)), 1)
    for count in SCREENED:
        print(f"Relearning from {count:,} decisions", file=sys.stderr)
        figures[f"after_{count}"] = _compare(review, included, count)
    return figures | {"worst_ratio": max(figures[f"after_{count}"]["ratio"] for count in SCREENED)}


def _build(data: Path, abstracts: int) -> tuple[Review, dict[int, bool]]:
    files = sorted((data / "screening").glob("*.csv"))
    pairs = [pair for path in files for pair in zip(*finished_review(path), strict=True)]
    project = create_project(User.objects.create_superuser("admin"), name="Large")
    source = project.imports.create(job=Job.objects.create(status="done"))
    chosen = list(islice(cycle(pairs), abstracts))
    documents = Document.objects.bulk_create(
        (
            Document(project=project, source=source, title=r.title, abstract=r.abstract, text=r.text)
            for r, _ in chosen
        ),
        1000,
    )
    *vectors, asked = normalize(np.random.default_rng(0).normal(size=(abstracts + 1, DIMENSIONS))).astype(
        VECTOR_DTYPE
    )
    Embedding.objects.bulk_create(
        (
            Embedding(document=document, encoder=embedder_name(), vector=vector.tobytes())
            for document, vector in zip(documents, vectors, strict=True)
        ),
        1000,
    )
    review = create_review(project, name="Pain", population="adults with arthritis", intervention="celecoxib")
    Ranking.objects.update(question_vector=asked.tobytes())
    connection.cursor().execute("ANALYZE")
    return review, {document.id: label for document, (_, label) in zip(documents, chosen, strict=True)}


def _compare(review: Review, included: dict[int, bool], count: int) -> dict[str, float]:
    features = features_of(review.project)
    joined = sparse.hstack([features.words.matrix, sparse.csr_matrix(features.embeddings)], "csr")
    rows = np.random.default_rng(0).permutation(len(features.ids))[:count]
    labels = {one: included[one] for one in features.ids[rows].tolist()}
    Candidate.objects.bulk_create(
        (
            Candidate(
                review=review,
                document_id=one,
                standing="include" if label else "exclude",
                first_screened_at=timezone.now(),
                was_ranked=True,
            )
            for one, label in labels.items()
        ),
        ignore_conflicts=True,
    )
    user, browser = User.objects.get(), Client(headers={"Host": "localhost", "HX-Request": "true"})
    browser.force_login(user)

    def decide() -> None:
        verdict = {"document": next_document_id(review, user), "verdict": "exclude"}
        reply = browser.post(f"/projects/{review.project_id}/screening/{review.id}/queue/", verdict)
        if reply.status_code != 200:
            sys.exit("A decision was refused")

    def bare() -> None:
        LinearSVC(class_weight="balanced").fit(joined[rows], list(labels.values())).decision_function(joined)

    steps = (decide, lambda: _relearn(review), bare)
    page, ours, floor = map(
        median, zip(*([_seconds(step) for step in steps] for _ in range(ROUNDS)), strict=True)
    )
    times = {"page_ms": page, "job_ms": ours, "svm_ms": floor}
    return {name: round(1000 * took) for name, took in times.items()} | {"ratio": round(ours / floor, 2)}


def _relearn(review: Review) -> None:
    rank(Ranking.objects.get(review=review).job_id)
    if not Ranking.objects.filter(review=review, job__status="done", uses_embeddings=True).exists():
        sys.exit("The ranking failed")


def _seconds(work: Callable[[], None]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started

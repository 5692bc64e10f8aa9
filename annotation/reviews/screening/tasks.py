import time
from functools import lru_cache
from heapq import nlargest

import numpy as np
from numpy.typing import NDArray

from annotation.documents.corpus.models import primary_of
from annotation.pico.review import highlighting
from annotation.projects.models import Project
from annotation.reviews.screening import relearning
from annotation.reviews.screening.features import STORED_AS, Pool, pool_of
from annotation.reviews.screening.models import (
    PARTS,
    Candidate,
    Embedding,
    Ranking,
    Review,
    Standing,
    Verdict,
)
from annotation.reviews.screening.progress import course_of
from annotation.reviews.screening.queue import candidates_of, verdicts_in
from inference.errors import ModelError
from inference.ranking import recall_test
from inference.ranking.embedding import Embedder
from inference.ranking.ranker import Question, question_text, scores
from inference.spans.settings import embedder_name
from reviewapp.errors import Refusal
from reviewapp.jobs.running import Run, job_task

QUEUE_LENGTH = 300
HIGHLIGHTED_AHEAD = 10
EMBEDDED_AT_ONCE = 128
TURN_SECONDS = 15


@job_task(relearning.RANKING)
def rank(run: Run) -> None:
    own = Ranking.objects.filter(job=run.job_id)
    own.update(is_stale=False)
    if not (ranking := own.select_related("review__project").first()):
        with run.writing():
            return run.finish("The review was deleted")
    review = ranking.review
    if ranking.documents is None:
        run.say("Reading the records' words")
    pool, labels = pool_of(review.project), _labels(review)
    vector = ranking.question_vector
    meaning = np.frombuffer(vector, STORED_AS) if vector and pool.meanings is not None else None
    scored = _scores(pool, Question(question_text(review.question), meaning), labels)
    course = course_of(review, len(pool.ids))
    p_value = recall_test.p_value(course.relevant, course.unscreened, course.found_before)
    head = _best(pool, scored, labels)

    highlighting.request_highlights_for(review.project, head[:HIGHLIGHTED_AHEAD])
    if pool.lacks_embeddings or (len(pool.ids) and not vector):
        relearning.start_embedding(review.project)
    with run.writing():
        review.lock()
        _score_inbox(review, pool, scored)
        own.update(
            documents=head, learnt_from=len(labels), uses_embeddings=meaning is not None, p_value=p_value
        )
        if own.filter(is_stale=True).exists():
            return run.step_aside()
        return run.finish("Ranked")


def _labels(review: Review) -> dict[int, bool]:
    """By document: whether anyone would keep it, unless a ruling has said otherwise."""
    begun = candidates_of(review).exclude(standing=Standing.OPEN)
    labels = {
        one: standing != Standing.EXCLUDE for one, standing in begun.values_list("document", "standing")
    }
    halves = begun.filter(standing=Standing.HALF).values("document")
    said = verdicts_in(review).annotate(record=primary_of("candidate__document")).filter(record__in=halves)
    return labels | {
        one: verdict != Verdict.EXCLUDE for one, verdict in said.values_list("record", "verdict")
    }


def _scores(pool: Pool, question: Question, labels: dict[int, bool]) -> NDArray[np.float32]:
    rows = np.flatnonzero(np.isin(pool.ids, list(labels)))
    by_row = dict(zip(rows.tolist(), map(labels.__getitem__, pool.ids[rows].tolist()), strict=True))
    return scores(pool.words, pool.meanings, question, by_row)


def _best(pool: Pool, scored: NDArray[np.float32], labels: dict[int, bool]) -> list[int]:
    rows = np.flatnonzero(~np.isin(pool.ids, list(labels)))
    if len(rows) > QUEUE_LENGTH:
        rows = rows[np.argpartition(-scored[rows], QUEUE_LENGTH)[:QUEUE_LENGTH]]
    return pool.ids[rows[np.argsort(-scored[rows], kind="stable")]].tolist()


def _score_inbox(review: Review, pool: Pool, scored: NDArray[np.float32]) -> None:
    """The new, and those that were or are near the top. A screened one's score would betray its verdict."""
    arrivals = list(
        review.candidates.filter(standing=Standing.OPEN).exclude(arrived_at=None).only("document", "score")
    )
    rows = np.flatnonzero(np.isin(pool.ids, [one.document_id for one in arrivals]))
    now = dict(zip(pool.ids[rows].tolist(), scored[rows].tolist(), strict=True))
    listed = [one for one in arrivals if one.document_id in now]
    changed = {
        *(one for one in listed if one.score is None),
        *nlargest(QUEUE_LENGTH, listed, key=lambda one: one.score or 0),
        *nlargest(QUEUE_LENGTH, listed, key=lambda one: now[one.document_id]),
    }
    for one in changed:
        one.score = now[one.document_id]
    Candidate.objects.bulk_update(changed, ["score"], batch_size=500)


@job_task(relearning.EMBEDDING)
def embed(run: Run) -> None:
    project = Project.objects.get(jobs=run.job_id)
    try:
        while _embed_for_a_turn(run, project):
            if run.holds_up_others():
                return run.step_aside()
    except ModelError as error:
        raise Refusal(str(error)) from error
    with run.writing():
        run.finish("Every record has been read")
    # Afterwards, so that a ranking that finds more to embed can start another job.
    return relearning.mark_stale(*project.reviews.all())


@lru_cache(1)
def _embedder(name: str) -> Embedder:
    return Embedder(name)


def _embed_for_a_turn(run: Run, project: Project) -> bool:
    """Whether there is more to do."""
    if not (name := embedder_name()):
        raise Refusal("PICOLIGHT_EMBEDDER has switched embeddings off on this worker.")
    embedder, lacking = _embedder(name), relearning.lacking_embeddings(project)
    for review in project.reviews.all():
        (vector,) = embedder.embed([question_text(review.question)]).astype(STORED_AS)
        unchanged = project.reviews.filter(id=review.id, **{part: getattr(review, part) for part in PARTS})
        Ranking.objects.filter(review__in=unchanged).update(question_vector=vector.tobytes())
    total = project.documents.listed().count()
    done, last_id, deadline = total - lacking.count(), 0, time.monotonic() + TURN_SECONDS
    while texts := dict(lacking.filter(id__gt=last_id).values_list("id", "text")[:EMBEDDED_AT_ONCE]):
        run.advance(min(done, total), total)
        vectors = dict(zip(texts, embedder.embed(list(texts.values())).astype(STORED_AS), strict=True))
        with run.writing():
            project.lock()
            Embedding.objects.filter(document__in=texts).delete()
            Embedding.objects.bulk_create(
                Embedding(document_id=one, encoder=name, vector=vectors[one].tobytes())
                for one in project.documents.filter(id__in=texts).values_list("id", flat=True)
            )
        done, last_id = done + len(texts), max(texts)
        if time.monotonic() > deadline:
            return True
    run.advance(total, total)
    return False

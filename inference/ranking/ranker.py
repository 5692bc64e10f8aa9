"""Orders a review's records by how likely each is to be relevant.

It is a linear SVM on TF-IDF joined with embeddings, which takes the question for an included record.
Likeness to the question also counts by itself, since the last relevant records are often unlike the first.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

C = 0.1
# All included records together weigh this many times as much as all excluded ones.
INCLUDED_WEIGHT = 5
# The weight of likeness to the question. The SVM has 1, once both scores have the same spread.
QUESTION_WEIGHT = 0.4
# That spread is measured on about this many unscreened rows.
SPREAD_FROM_ROWS = 2000
# So that there is a vocabulary even if the records have no word that counts.
PLACEHOLDER = "record"
# Screeners go on while the app relearns, so a replay learns only when the screened have grown by this share.
REPLAY_GROWTH = 0.03

Vectors = NDArray[np.float32]


class WordVectors:
    """The TF-IDF of titles and abstracts. A title's words count twice."""

    def __init__(self, records: Iterable[tuple[str, str]]) -> None:
        self.vectoriser = TfidfVectorizer(sublinear_tf=True, stop_words="english", dtype=np.float32)
        texts = (f"{title} {title} {abstract}" for title, abstract in records)
        self.matrix: sparse.csr_matrix = self.vectoriser.fit_transform(chain([PLACEHOLDER], texts))[1:]


@dataclass(frozen=True)
class ReviewQuestion:
    text: str
    embedding: NDArray[np.floating] | None = None


def question_text(parts: Mapping[str, str]) -> str:
    return ". ".join(parts.values())


def scores(
    words: WordVectors, embeddings: Vectors | None, question: ReviewQuestion, labels: Mapping[int, bool]
) -> Vectors:
    """A score for each row, higher where it is likelier to be relevant. `labels` has the screened rows."""
    asked, columns = words.vectoriser.transform([question.text]), words.matrix.shape[1]
    if embeddings is None or question.embedding is None:
        embeddings = np.empty((words.matrix.shape[0], 0), np.float32)
    else:
        asked = sparse.hstack([asked, question.embedding[None].astype(np.float32)])

    def scored(weights: NDArray[np.floating], rows: NDArray[np.intp] | None = None) -> Vectors:
        by_word, by_embedding = (
            (words.matrix, embeddings) if rows is None else (words.matrix[rows], embeddings[rows])
        )
        word_weights, embedding_weights = np.split(weights.astype(np.float32), [columns])
        return by_word @ word_weights + by_embedding @ embedding_weights

    likeness = asked.toarray()[0]
    unscreened = np.setdiff1d(np.arange(len(embeddings)), list(labels), assume_unique=True)
    if all(labels.values()) or not len(unscreened):
        return scored(likeness)
    rows = sorted(labels)
    screened = sparse.hstack([words.matrix[rows], sparse.csr_matrix(embeddings[rows])], "csr")
    learnt = _fit(sparse.vstack([asked, screened], "csr"), np.array([True, *map(labels.get, rows)]))
    sample = unscreened[:: len(unscreened) // SPREAD_FROM_ROWS + 1]
    learnt_spread, likeness_spread = (scored(one, sample).std() or 1 for one in (learnt, likeness))
    return scored(learnt / learnt_spread + QUESTION_WEIGHT * likeness / likeness_spread)


def replay(
    words: WordVectors,
    embeddings: Vectors | None,
    question: ReviewQuestion,
    decide: Callable[[int], bool],
    seed: int,
) -> Iterator[int]:
    """Screens a finished review again in the ranker's order, and yields every row as it is shown.

    `decide` is asked about a row only after that. The seed breaks ties.
    """
    left = np.random.default_rng(seed).permutation(words.matrix.shape[0])
    labels: dict[int, bool] = {}
    while len(left):
        left = left[np.argsort(-scores(words, embeddings, question, labels)[left], kind="stable")]
        shown, left = np.split(left, [max(1, int(REPLAY_GROWTH * len(labels)))])
        for row in shown.tolist():
            yield row
            labels[row] = decide(row)


def _fit(features: sparse.csr_matrix, relevant: NDArray[np.bool_]) -> NDArray[np.floating]:
    weights = np.where(relevant, INCLUDED_WEIGHT / relevant.sum(), 1 / (~relevant).sum())
    svm = LinearSVC(C=C, dual=True, tol=0.01, random_state=0).fit(
        features, relevant, weights / weights.mean()
    )
    return svm.coef_[0]

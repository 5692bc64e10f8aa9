"""A project's records as the ranker sees them. A worker keeps them, so that relearning is only a fit."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from django.db.models import Count, Max, Sum

from annotation.projects.models import Project
from annotation.reviews.screening.models import Embedding
from inference.ranking.ranker import Vectors, Words
from inference.spans.settings import embedder_name

STORED_AS = "<f2"
# The few that lack an embedding get the mean of the others.
LEAST_SHARE_EMBEDDED = 0.9
PROJECTS_KEPT = 2


class Pool:
    """The listed documents' ids, ascending, and a row of `words` and of `meanings` for each."""

    def __init__(self, project: Project) -> None:
        ids = []

        def texts() -> Iterator[tuple[str, str]]:
            for one, title, abstract in (
                project.documents.listed().values_list("id", "title", "abstract").iterator()
            ):
                ids.append(one)
                yield title, abstract

        self.project = project
        self.words = Words(texts())
        self.ids = np.array(ids, np.int64)
        self.meanings: Vectors | None = None
        self.embedded = 0

    @property
    def lacks_embeddings(self) -> bool:
        return self.embedded < len(self.ids)

    def take_new_embeddings(self) -> None:
        stored = Embedding.objects.filter(
            document__in=self.project.documents.listed(), encoder=embedder_name()
        )
        count = stored.count()
        if count > self.embedded and count >= LEAST_SHARE_EMBEDDED * len(self.ids):
            rows = stored.values_list("document", "vector").iterator()
            vectors = {one: np.frombuffer(vector, STORED_AS) for one, vector in rows}
            usual = np.mean(list(vectors.values()), 0, np.float32)
            self.meanings = np.array([vectors.get(one, usual) for one in self.ids.tolist()], np.float32)
            self.embedded = count


def pool_of(project: Project) -> Pool:
    # Texts never change, so these tell whether the listed documents are still the same.
    listed = project.documents.listed().aggregate(Count("id"), Max("id"), Sum("id"))
    pool = _kept(project, project.created_at, *listed.values())
    if pool.lacks_embeddings and embedder_name():
        pool.take_new_embeddings()
    return pool


@lru_cache(PROJECTS_KEPT)
def _kept(project: Project, *state: object) -> Pool:
    return Pool(project)

"""The concepts that the records found name most often."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from annotation.findings.concepts.models import Concept, Mention
from annotation.findings.search.ids import Ids, Joined, among, columns, distinct, parsed, shared
from annotation.findings.search.matching import Found
from annotation.projects.models import Element

FACET_SIZE = 8
# Among more records than this, a sample says which concepts are worth counting. Counts are always exact.
SAMPLE = 1500
RUNNERS_UP = 4


@dataclass(frozen=True)
class Tally:
    concept: Concept
    records: Ids

    @property
    def count(self) -> int:
        return len(self.records)


def commonest(
    found: Found, elements: Sequence[Element], size: int = FACET_SIZE
) -> dict[Element, list[Tally]]:
    records, sample = found.records, found.records
    if is_sampled := len(records) > SAMPLE:
        # Seeded, so that every page of one search has the same facets.
        sample = np.random.default_rng(0).choice(records, SAMPLE, replace=False)
    mentions = Mention.objects.filter(document__in=among(np.sort(sample).tolist()))
    documents, their_elements, concepts = columns(mentions, "document", "element", "concept")

    leaders: dict[Element, dict[int, Ids]] = {}
    for element in elements:
        own = their_elements == element.id
        leaders[element] = _leading(documents[own], concepts[own], size + RUNNERS_UP * is_sampled)
        if is_sampled:
            leaders[element] = _in_all(records, element, list(leaders[element]))

    known = Concept.objects.defer("synonyms").in_bulk({pk for own in leaders.values() for pk in own})
    return {
        element: sorted(
            (Tally(known[pk], naming) for pk, naming in own.items() if pk in known),
            key=lambda tally: (-tally.count, tally.concept.term),
        )[:size]
        for element, own in leaders.items()
    }


def _leading(documents: Ids, concepts: Ids, size: int) -> dict[int, Ids]:
    """From a document and a concept for each mention, the commonest concepts with their documents."""
    base = documents.max(initial=0) + 1
    concepts, documents = np.divmod(distinct(concepts * base + documents), base)
    ids, counts = np.unique(concepts, return_counts=True)
    return {int(pk): documents[concepts == pk] for pk in ids[np.argsort(-counts, kind="stable")[:size]]}


def _in_all(records: Ids, element: Element, concepts: list[int]) -> dict[int, Ids]:
    mentions = Mention.objects.filter(element=element, concept__in=concepts)
    rows = mentions.values_list("concept").annotate(documents=Joined("document"))
    return {pk: distinct(shared(parsed(documents), records)) for pk, documents in rows}

"""The part of a project's vocabulary that some words need, read from the table of names."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import TypeVar

from annotation.findings.concepts.models import Branch, Correction, Name
from annotation.projects.models import Project
from inference.concepts.lexicon import Sense
from inference.concepts.names import key_of

Item = TypeVar("Item")

# Well inside any database's limit on a query's parameters.
AT_ONCE = 10_000


def batches(items: Sequence[Item], size: int = AT_ONCE) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


class Index:
    def __init__(self, project: Project, keys: Collection[str]) -> None:
        # The vocabulary's concepts, and apart from them the groups of spans, each by key.
        self.lexicon: dict[str, list[Sense]] = {}
        self.groups: dict[str, list[Sense]] = {}
        self.ids: dict[Sense, int] = {}
        self._project = project
        self._keys: set[str] = set()
        self.add(keys)

    def add(self, keys: Collection[str]) -> None:
        keys = set(keys) - self._keys
        self._keys |= keys
        names = Name.objects.filter(project=self._project)
        rows = [
            row
            for some in batches(list(keys))
            for row in names.filter(key__in=some).values_list(
                "key", "concept", "concept__code", "concept__term"
            )
        ]
        numbers = defaultdict(list)
        for some_ids in batches(list({concept for _, concept, code, _ in rows if code})):
            for concept, number in Branch.objects.filter(concept__in=some_ids).values_list(
                "concept", "number"
            ):
                numbers[concept].append(number)
        for key, concept, code, term in sorted(set(rows)):
            sense = Sense(code, term, tuple(numbers[concept]))
            self.ids[sense] = concept
            (self.lexicon if code else self.groups).setdefault(key, []).append(sense)

    def group(self, key: str, wording: str) -> Sense:
        """One that is new has no id."""
        return self.groups.setdefault(key, [Sense("", wording)])[0]

    def chosen_in(self, correction: Correction) -> list[Sense]:
        return [self._as_today(one["id"], one["term"]) for one in correction.concepts]

    def _as_today(self, code: str, term: str) -> Sense:
        """Its term leads, since another vocabulary may reuse its id."""
        key = key_of(term)
        senses = self.lexicon.get(key, ())
        best = min(senses, key=lambda sense: (sense.code != code, sense.term != term), default=None)
        return best or self.group(key, term)

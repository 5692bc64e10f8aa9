"""Finds the groups of sure duplicates, and the doubtful pairs between the groups.

Only citations that share a block are compared, and each with a bounded number of others.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Container, Hashable, Iterable, Iterator, Sequence
from hashlib import blake2b
from itertools import combinations, product
from typing import NamedTuple

from inference.duplicates.match_rules import SURE, MatchKind, is_worth_a_look, judge
from inference.duplicates.profiles import Citation, Profile, profile_of

Link = tuple[int, int]
Tracker = Callable[[Collection[Link]], Iterable[Link]]

# No publication is cited in more ways than this, and checking a group takes the square of its size.
MAX_VARIANTS = 100
TITLE_LETTERS = 30
# Every pair in a small block is compared. In a large one, each citation meets only its next neighbours.
SMALL_BLOCK = 12
NEIGHBOURS = 3
# Citations that agree on a key, with no part of it unknown, form a block.
BLOCK_KEYS: tuple[Callable[[Profile], tuple[Hashable, ...]], ...] = (
    lambda profile: (profile.pmid,),
    lambda profile: (profile.doi,),
    lambda profile: (profile.registry_number,),
    lambda profile: (profile.volume, profile.pages.first),
    lambda profile: (profile.year, profile.pages.first, _surname(profile)),
    lambda profile: (profile.year, _surname(profile), _surname(profile, 1)),
    lambda profile: (profile.title.letters,),
    lambda profile: (profile.title.letters[:TITLE_LETTERS], profile.year, _surname(profile)),
    lambda profile: (profile.title.letters[-TITLE_LETTERS:], profile.year, _surname(profile)),
)


class Match(NamedTuple):
    kind: MatchKind
    one: int
    other: int


class Matches(NamedTuple):
    # The matches that join each group, from the strongest. Some may be implied by those before them.
    sure: list[list[Match]]
    doubtful: list[Match]


def duplicate_groups(citations: Iterable[Citation], track: Tracker = iter) -> list[list[int]]:
    """The positions of sure duplicates, in order. The citations' own order changes no group.

    `track` wraps the pairs that are compared, to show progress.
    """
    found = find_matches(dict(enumerate(map(profile_of, citations))), track=track, with_doubtful=False)
    return sorted(sorted({at for _, *ends in group for at in ends}) for group in found.sure)


def find_matches(
    profiles: dict[int, Profile],
    new: Container[int] | None = None,
    together: Iterable[Link] = (),
    track: Tracker = iter,
    with_doubtful: bool = True,
) -> Matches:
    """The sure and the doubtful matches among numbered citations.

    Each involves one that is `new`. The links in `together` are merged already.
    """
    copies: dict[Profile, list[int]] = defaultdict(list)
    for at in sorted(profiles):
        copies[profiles[at]].append(at)
    # Identical copies are compared once, and stand or fall together.
    variants = sorted(copies)
    members = [copies[variant] for variant in variants]
    has_new = [new is None or any(at in new for at in own) for own in members]
    own_kinds = {n: judge(one, one) for n, one in enumerate(variants) if len(members[n]) > 1}
    # These say too little to be sure even of each other.
    vague = {number for number, kind in own_kinds.items() if kind not in SURE}

    links: dict[MatchKind, list[Link]] = defaultdict(list)
    for one, other in track([(a, b) for a, b in _candidate_pairs(variants) if has_new[a] or has_new[b]]):
        kind = judge(variants[one], variants[other])
        if kind in SURE:
            links[MatchKind.DOUBTFUL if vague & {one, other} else kind].append((one, other))
        elif with_doubtful and is_worth_a_look(variants[one], variants[other]):
            links[MatchKind.DOUBTFUL].append((one, other))

    variant_of = {at: number for number, own in enumerate(members) for at in own}
    group_of = _grouped(variants, links, [(variant_of[one], variant_of[other]) for one, other in together])
    sure: dict[int, list[Match]] = defaultdict(list)
    doubtful = []
    for number, kind in own_kinds.items():
        first, *others = members[number]
        twins = [Match(kind, first, at) for at in others if new is None or first in new or at in new]
        if number not in vague:
            sure[group_of[number]] += twins
        elif is_worth_a_look(variants[number], variants[number]):
            doubtful += [twin._replace(kind=MatchKind.DOUBTFUL) for twin in twins]
    for kind, own_links in links.items():
        for one, other in own_links:
            ends = sorted((members[one][0], members[other][0]))
            if group_of[one] != group_of[other]:
                doubtful.append(Match(MatchKind.DOUBTFUL, *ends))
            elif kind in SURE:
                sure[group_of[one]].append(Match(kind, *ends))
    return Matches([sorted(group) for group in sure.values() if group], sorted(doubtful))


def block_hashes(profile: Profile) -> list[int]:
    """A hash for each block that a citation is in. They are the same in every process, and fit 63 bits."""
    names = (ascii((number, value)) for number, key in enumerate(BLOCK_KEYS) if all(value := key(profile)))
    return [int.from_bytes(blake2b(name.encode(), digest_size=8).digest()) >> 1 for name in names]


def connected_components(links: Iterable[Link]) -> Iterator[list[int]]:
    """The sets of numbers that these links join."""
    neighbours = defaultdict(list)
    for one, other in links:
        neighbours[one].append(other)
        neighbours[other].append(one)
    seen: set[int] = set()
    for start in neighbours:
        if start in seen:
            continue
        chain = [start]
        seen.add(start)
        for member in chain:
            unseen = set(neighbours[member]) - seen
            seen |= unseen
            chain += unseen
        yield chain


def _grouped(
    profiles: list[Profile], links: dict[MatchKind, list[Link]], given: list[Link]
) -> dict[int, int]:
    """Each profile's group, which goes by the number of one of its members."""
    groups = {number: [number] for number in range(len(profiles))}
    for chain in connected_components(given):
        groups[chain[0]] = [member for number in chain for member in groups.pop(number)]
    for kind in SURE:
        _join(groups, links[kind], profiles)
    return {member: number for number, group in groups.items() for member in group}


def _join(groups: dict[int, list[int]], links: list[Link], profiles: list[Profile]) -> None:
    """Joins a chain of links whole or not at all: a record that matches two in conflict could be either."""
    group_of = {member: number for number, group in groups.items() for member in group}
    for chain in connected_components((group_of[one], group_of[other]) for one, other in links):
        parts = [groups[number] for number in chain]
        if sum(map(len, parts)) <= MAX_VARIANTS and not any(
            judge(profiles[one], profiles[other]) is MatchKind.CONFLICT
            for two_parts in combinations(parts, 2)
            for one, other in product(*two_parts)
        ):
            groups[chain[0]] = [member for number in chain for member in groups.pop(number)]


def _candidate_pairs(profiles: Sequence[Profile]) -> set[Link]:
    """The pairs worth comparing, by position. `profiles` must be sorted, so that neighbours are alike."""
    pairs: set[Link] = set()
    for key in BLOCK_KEYS:
        blocks = defaultdict(list)
        for position, value in enumerate(map(key, profiles)):
            if all(value):
                blocks[value].append(position)
        for block in blocks.values():
            for distance in range(1, len(block) if len(block) <= SMALL_BLOCK else NEIGHBOURS + 1):
                pairs.update(zip(block, block[distance:], strict=False))
    return pairs


def _surname(profile: Profile, position: int = 0) -> str:
    return profile.authors[position].surname if position < len(profile.authors) else ""

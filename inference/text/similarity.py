"""Which of some sentences are most like another, by the cosine of their TF-IDF vectors."""

import heapq
import math
import re
from collections import Counter
from collections.abc import Sequence

# A word's first letters stand for it, so that "randomised" meets "randomization".
STEM = re.compile(r"(\w{1,6})\w*")


def most_similar(sentence: str, others: Sequence[str], count: int) -> list[int]:
    """The positions in `others` of the most similar, best first. Those that share no word are left out."""
    wanted, candidates = _stems(sentence), [_stems(other) for other in others]
    frequency = Counter(stem for stems in candidates for stem in stems)
    squared_weight = {stem: math.log(1 + len(others) / seen) ** 2 for stem, seen in frequency.items()}
    scores = {
        position: sum(squared_weight[stem] for stem in shared)
        / math.sqrt(sum(squared_weight[s] for s in stems))
        for position, stems in enumerate(candidates)
        if (shared := stems & wanted)
    }
    return heapq.nlargest(count, scores, key=scores.__getitem__)


def _stems(sentence: str) -> set[str]:
    """The sentence's stems, in which every number counts as the same word."""
    return set(STEM.findall(re.sub(r"\d+", "0", sentence.casefold())))

import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference.ranking.ranker import ReviewQuestion, WordVectors, p_value, replay, scores


def by_definition(relevant, unscreened, found_before):
    """Over every stretch, and with exact counts."""
    found = found_before + sum(relevant)
    missed = next(count for count in range(1, 999) if 100 * found < 95 * (found + count))
    chances = [float(missed <= unscreened)]
    for length in range(1, len(relevant) + 1):
        finds = sum(relevant[-length:])
        pool, good = unscreened + length, missed + finds
        ways = sum(math.comb(good, k) * math.comb(max(pool - good, 0), length - k) for k in range(finds + 1))
        chances.append(ways / math.comb(pool, length))
    return min(chances) if found else chances[0]


@given(st.lists(st.booleans(), max_size=60), st.integers(0, 40), st.integers(0, 40))
def test_the_stopping_test_is_the_hypergeometric_one(relevant, unscreened, found_before):
    expected = by_definition(relevant, unscreened, found_before)
    assert p_value(relevant, unscreened, found_before) == pytest.approx(expected)


def test_a_long_lean_run_passes_the_test_and_a_short_one_does_not():
    # With ten found, one more would put recall under 95%, and it had 96 chances in 100 to turn up.
    assert p_value([True] * 10 + [False] * 96, 4) == pytest.approx(0.04)
    assert p_value([True] * 10 + [False] * 50, 50) == pytest.approx(0.5)


def test_embeddings_find_what_shares_no_word_with_the_question():
    words = WordVectors([("Zinc", ""), ("Honey", ""), ("Garlic", "")])
    embeddings = np.eye(3, dtype=np.float32)
    assert scores(words, embeddings, ReviewQuestion("allium", embeddings[2]), {0: False}).argmax() == 2


def test_a_replay_cannot_know_a_label_before_it_shows_the_record():
    chance = random.Random(0)
    words = WordVectors(
        (" ".join(chance.sample(["zinc", "honey", "cold", "pain", "rat"], 2)), "") for _ in range(60)
    )
    labels = [chance.random() < 0.3 for _ in range(60)]
    order = list(replay(words, None, ReviewQuestion("zinc"), labels.__getitem__, 0))
    for row in order[20:]:
        labels[row] = not labels[row]
    other = list(replay(words, None, ReviewQuestion("zinc"), labels.__getitem__, 0))
    assert other[:21] == order[:21]
    assert other != order
    assert sorted(other) == list(range(60))

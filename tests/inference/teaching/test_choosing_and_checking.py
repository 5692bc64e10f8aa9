import random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from inference.spans.training import Example, Marks
from inference.teaching.checking import Counts, accuracy, compare
from inference.teaching.choosing import FEW_YESES, Judgement, choose

counts = st.builds(Counts, st.integers(0, 9), st.integers(0, 9), st.integers(1, 9))


def judged(of_yes, *meaning):
    return Judgement(of_yes, [(0, 1)], 0.0, np.array(meaning or [of_yes, 1], np.float32))


def yeses(count, marks):
    return [Example(f"yes {n}", {"e": True}, {"e": marks}) for n in range(count)], [judged(1)] * count


def test_likely_yeses_come_first_while_they_are_rare_and_doubtful_sentences_after():
    pool = [Example(text, {}) for text in ("no", "doubtful", "likely")]
    for known, first in ((5, 2), (FEW_YESES, 1)):
        examples, judgements = yeses(known, Marks([(0, 1)], complete=True))
        queries = choose(pool + examples, [judged(0.02), judged(0.5), judged(0.97), *judgements], "e", 1)
        assert [(query.sentence, query.is_about_words) for query in queries] == [(first, False)]


def test_a_sentence_unlike_the_last_beats_a_near_copy_and_an_exact_copy_is_not_asked():
    pool = [Example(text, {}) for text in ("one", "one", "nearly one", "other")]
    judgements = [judged(0.9, 1, 0), judged(0.9, 1, 0), judged(0.89, 1, 0.01), judged(0.8, 0, 1)]
    assert [query.sentence for query in choose(pool, judgements, "e", 9)] == [1, 3, 2]


def test_words_are_asked_about_until_they_are_settled_or_called_wrong():
    for marks, asked in ((Marks(), 1), (Marks(misfits=[(0, 2)]), 1), (Marks(misfits=[(0, 1)]), 0)):
        assert [query.is_about_words for query in choose(*yeses(1, marks), "e", 5)] == [True] * asked


@given(st.lists(counts, min_size=1, max_size=30))
def test_an_interval_holds_its_estimate_and_a_model_never_beats_itself(sample):
    for estimate in filter(None, accuracy(sample)):
        assert 0 <= estimate.low <= estimate.value <= estimate.high <= 1
    assert compare(sample, sample) == "unclear"


def test_a_faultless_small_sample_is_not_certain():
    assert accuracy([Counts(3, 0, 0)] * 5).recall.low < 0.8 < accuracy([Counts(3, 0, 0)] * 50).recall.low


def test_intervals_hold_the_truth_about_nine_times_in_ten():
    chance = random.Random(0)

    def abstract():
        words = chance.choice([0, 0, 2, 4, 12])
        return Counts(words, 0, 0) if chance.random() < 0.7 else Counts(0, 0, words)

    recalls = [accuracy([abstract() for _ in range(25)]).recall for _ in range(200)]
    assert 0.85 <= np.mean([one.low <= 0.7 <= one.high for one in recalls]) <= 0.97


def test_one_lucky_abstract_does_not_make_a_model_better_but_a_steady_gain_does():
    old = [Counts(2, 1, 2)] * 12
    assert compare([Counts(4, 0, 0), *old[1:]], old) == "unclear"
    better = [Counts(3, 1, 1)] * 12
    assert (compare(better, old), compare(old, better)) == ("better", "worse")

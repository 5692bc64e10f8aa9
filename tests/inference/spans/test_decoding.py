from collections import defaultdict
from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from inference.spans.decoding import surviving_spans, top_spans

NO_STAYS = defaultdict(float)


def all_spans(length, max_words):
    return [(start, end) for start, end in combinations(range(length + 1), 2) if end - start <= max_words]


def eliminated_as_in_the_paper(words, max_words):
    eliminated = {(word, word + 1) for word, contribution in enumerate(words) if contribution < 0}
    for start, end in sorted(all_spans(len(words), max_words), key=lambda span: span[1] - span[0]):
        if any({(start, split), (split, end)} <= eliminated for split in range(start + 1, end)):
            eliminated.add((start, end))
    return eliminated


def best_by_trying_every_set(contributions, max_spans):
    """Taking the best span that fits, again and again, gives the set whose sorted scores come first."""
    positive = [span for span in contributions if contributions[span] > 0]
    allowed = [
        chosen
        for size in range(max_spans + 1)
        for chosen in combinations(positive, size)
        if not any(set(range(*one)) & set(range(*other)) for one, other in combinations(chosen, 2))
    ]
    return sorted(max(allowed, key=lambda chosen: sorted(map(contributions.get, chosen), reverse=True)))


def test_a_run_of_negative_words_is_eliminated_with_every_span_inside_it():
    #                                    0   1   2   3
    survivors = set(surviving_spans([-1, -2, -1, 3], max_words=4))
    assert survivors == {(3, 4), (2, 4), (1, 4), (0, 4)}


def test_negative_words_on_both_sides_of_a_positive_one_eliminate_only_themselves():
    assert set(surviving_spans([-1, 2, -1], max_words=3)) == {(1, 2), (0, 2), (1, 3), (0, 3)}


def test_a_word_that_contributes_nothing_is_not_eliminated():
    assert set(surviving_spans([0, -1], max_words=2)) == {(0, 1), (0, 2)}


def test_an_all_negative_sentence_has_no_candidates():
    assert surviving_spans([-1, -1, -1], max_words=3) == []


def test_no_candidate_is_longer_than_the_limit():
    assert set(surviving_spans([1, -1, -1, -1], max_words=2)) == {(0, 1), (0, 2)}


def test_top_spans_skip_overlaps_and_stop_at_zero():
    contributions = {(0, 3): 5.0, (2, 4): 4.0, (3, 5): 1.0, (5, 6): 0.0}
    assert top_spans(contributions, 3, NO_STAYS) == [(0, 3), (3, 5)]


def test_a_top_span_is_dropped_if_masking_it_lowers_the_no_even_more():
    contributions = {(0, 1): 3.0, (1, 2): -1.0, (2, 3): -2.0}
    assert top_spans(contributions, 2, {(0, 1): 4.0, (1, 2): -3.0, (2, 3): -9.0}) == [(1, 2)]


def test_a_tie_goes_to_the_shorter_span():
    assert top_spans({(0, 3): 1.0, (1, 2): 1.0}, 1, NO_STAYS) == [(1, 2)]


@given(st.integers(0, 7), st.integers(1, 7), st.integers(1, 3), st.randoms(use_true_random=True))
def test_selection_agrees_with_brute_force(length, max_words, max_spans, chance):
    contributions = {span: chance.uniform(-1, 1) for span in all_spans(length, max_words)}
    words = [contributions[word, word + 1] for word in range(length)]
    expected = contributions.keys() - eliminated_as_in_the_paper(words, max_words)

    survivors = surviving_spans(words, max_words)

    assert sorted(survivors) == sorted(expected)
    scored = {span: contributions[span] for span in survivors}
    assert top_spans(scored, max_spans, NO_STAYS) == best_by_trying_every_set(scored, max_spans)

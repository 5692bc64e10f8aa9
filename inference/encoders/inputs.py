"""Turns sentences into the encoder's input: word pieces lined up with words, in batches of similar length.

Padding would double the work if lengths were mixed. The batches hold the sequences' numbers, so that callers
can keep anything they like beside them.
"""

import random
from bisect import bisect_right
from collections.abc import Iterator, Sequence, Sized
from dataclasses import dataclass
from typing import Any, NamedTuple

from more_itertools import chunked

from inference.text.words import word_offsets

BATCHES_SORTED_TOGETHER = 50


@dataclass(frozen=True)
class Window:
    """As much of a sentence as the encoder takes at once: nearly always all of it."""

    pieces: list[int]
    # For each piece, its word's number in the sentence. [CLS] and [SEP] have -1.
    piece_words: list[int]


class TokenisedSentence(NamedTuple):
    """The offsets of a sentence's words that the encoder can see, and windows that hold all its pieces."""

    words: list[tuple[int, int]]
    windows: list[Window]


def split_into_windows(sentence: str, tokenizer: Any, max_pieces: int) -> TokenisedSentence:
    """Tokenises a sentence. One that is too long is cut between words, where that is possible."""
    offsets = word_offsets(sentence)
    if not offsets:
        return TokenisedSentence([], [])
    encoded = tokenizer(sentence, add_special_tokens=False, return_offsets_mapping=True)
    starts = [start for start, _ in offsets]
    # By its last character, since some tokenizers count the space before a word into its first piece.
    owners = [max(0, bisect_right(starts, end - 1) - 1) for _, end in encoded["offset_mapping"]]
    numbers = {owner: number for number, owner in enumerate(sorted(set(owners)))}
    piece_words = [numbers[owner] for owner in owners]

    windows, start = [], 0
    while start < len(piece_words):
        end = min(start + max_pieces - 2, len(piece_words))
        if end < len(piece_words) and piece_words[end] != piece_words[start]:
            end = piece_words.index(piece_words[end], start)
        pieces = [tokenizer.cls_token_id, *encoded["input_ids"][start:end], tokenizer.sep_token_id]
        windows.append(Window(pieces, [-1, *piece_words[start:end], -1]))
        start = end
    return TokenisedSentence([offsets[owner] for owner in numbers], windows)


def shuffled_batches(sequences: Sequence[Sized], size: int, shuffler: random.Random) -> list[list[int]]:
    """One epoch's training batches, in random order."""
    shuffled = shuffler.sample(range(len(sequences)), len(sequences))
    batches: list[list[int]] = []
    for pool in chunked(shuffled, size * BATCHES_SORTED_TOGETHER):
        batches += chunked(sorted(pool, key=lambda number: len(sequences[number])), size)
    shuffler.shuffle(batches)
    return batches


def passes(
    sequences: Sequence[Sized], max_pieces: int, among: Sequence[int] | None = None
) -> Iterator[list[int]]:
    """Groups sequences into forward passes of at most `max_pieces` once padded, which bounds the memory."""
    numbers = range(len(sequences)) if among is None else among
    remaining = sorted(numbers, key=lambda number: len(sequences[number]))
    while remaining:
        count = max(1, max_pieces // len(sequences[remaining[-1]]))
        yield remaining[-count:]
        del remaining[-count:]

"""Lines a sentence's words up with the encoder's word pieces."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import Any, NamedTuple

from inference.text.words import word_offsets


@dataclass(frozen=True)
class Window:
    """As much of a sentence as the encoder takes at once: nearly always all of it."""

    pieces: list[int]
    # For each piece, its word's number in the sentence. [CLS] and [SEP] have -1.
    piece_words: list[int]


class Worded(NamedTuple):
    """The offsets of the words that the encoder can see, and windows that together hold every piece."""

    words: list[tuple[int, int]]
    windows: list[Window]


def split_into_windows(sentence: str, tokenizer: Any, max_pieces: int) -> Worded:
    offsets = word_offsets(sentence)
    if not offsets:
        return Worded([], [])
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
    return Worded([offsets[owner] for owner in numbers], windows)

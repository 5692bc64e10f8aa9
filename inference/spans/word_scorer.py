"""Finds the words that explain sentence labels, by multiple-instance learning.

A full encoder can smear a sentence's answer over all of its words. This small network sees each word
out of context, and only three neighbours to a side, so it can explain a "yes" only by scoring the words
that cause it. Its settings were chosen on ebm-nlp's dev spans, and are the same for every element.
"""

import math
import random
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, conv1d, embedding
from torch.nn.utils.rnn import pad_sequence

from inference.encoders.encoder import Encoder
from inference.encoders.inputs import TokenisedSentence, passes, shuffled_batches
from inference.spans.training import TrainingProgress

WIDTH, LAYERS = 128, 3
BATCH_SIZE, EPOCHS, MIN_STEPS, LEARNING_RATE = 64, 2, 150, 2e-3
# A sentence's logit is the mean of this share of its words, the highest scoring.
TOP_SHARE = 0.15
SMOOTHING = (1, 2, 3, 2, 1)
# A word is as likely inside a span as not at this many standard deviations above the mean word of the
# "yes" sentences. Raw logits would need another threshold for each element.
EVEN_ODDS_AT = 0.65
STEEPNESS = 3
MAX_PIECES_IN_A_WORD = 16
PADDING = 0


class WordScorer(nn.Module):
    """A small convolutional network over fixed word vectors."""

    def __init__(self, vectors: Tensor, elements: int) -> None:
        super().__init__()
        self.vectors = vectors
        self.narrow = nn.Sequential(nn.Dropout(0.2), nn.Linear(vectors.shape[1], WIDTH))
        self.layers = nn.ModuleList(nn.Conv1d(WIDTH, WIDTH, 3, padding=1) for _ in range(LAYERS))
        self.output = nn.Linear(WIDTH, elements)

    def forward(self, words: Tensor) -> Tensor:
        """Logits by sentence, word and element."""
        present = (words != PADDING)[:, None]
        distinct, places = words.unique(return_inverse=True)
        hidden = embedding(places, self.narrow(self.vectors[distinct])).transpose(1, 2) * present
        for layer in self.layers:
            hidden = layer(hidden).relu() * present
        return self.output(hidden.transpose(1, 2))


def word_probabilities(
    model: Encoder,
    sentences: Sequence[TokenisedSentence],
    labels: Tensor,
    shuffler: random.Random,
    progress: TrainingProgress,
) -> list[Tensor]:
    """Trains a scorer on the labels, which are NaN where missing, and scores every word with it.

    For each sentence, it gives the probabilities by word and element, supposing that the sentence is a "yes".
    """
    progress.say("Finding the words that explain the votes")
    vocabulary: dict[tuple[int, ...], int] = {(): PADDING}
    numbered = [
        torch.tensor([vocabulary.setdefault(word, len(vocabulary)) for word in _pieces_by_word(sentence)])
        for sentence in sentences
    ]
    vectors = model.within_memory(lambda: _word_vectors(model, list(vocabulary), progress))
    scorer = WordScorer(vectors, labels.shape[1]).to(model.device)
    _fit(scorer, numbered, labels.to(model.device), shuffler, progress)

    logits = model.within_memory(lambda: _smoothed_logits(scorer.eval(), numbered, model.pieces_per_pass))
    lengths = [len(words) for words in numbered]
    in_a_yes = labels.repeat_interleave(torch.tensor(lengths), 0) == 1
    for scores, chosen in zip(logits.T, in_a_yes.T, strict=True):
        deviation, mean = torch.std_mean(scores[chosen], correction=0)
        scores.sub_(mean).div_(deviation.clamp(min=1e-6))
    return list((STEEPNESS * (logits - EVEN_ODDS_AT)).sigmoid().split(lengths))


def _pieces_by_word(sentence: TokenisedSentence) -> list[tuple[int, ...]]:
    words: list[list[int]] = [[] for _ in sentence.words]
    for window in sentence.windows:
        for piece, word in zip(window.pieces[1:-1], window.piece_words[1:-1], strict=True):
            words[word].append(piece)
    return [tuple(pieces[:MAX_PIECES_IN_A_WORD]) for pieces in words]


@torch.no_grad()
def _word_vectors(model: Encoder, words: Sequence[tuple[int, ...]], progress: TrainingProgress) -> Tensor:
    """Each word's mean piece embedding, beside the encoder's reading of the word alone. Standardised."""
    alone = [[model.tokenizer.cls_token_id, *word, model.tokenizer.sep_token_id] for word in words]
    embed = model.encoder.get_input_embeddings()
    order, vectors = [], []
    for group in passes(alone, model.pieces_per_pass):
        progress.check()
        pieces, attention = model.padded([alone[number] for number in group])
        embedded = _mean(embed(pieces[:, 1:-1]), attention[:, 2:])
        vectors.append(torch.cat([embedded, _mean(model.vectors(pieces, attention), attention)], 1))
        order += group
    joined = torch.cat(vectors)[torch.tensor(order).argsort()]
    return (joined - joined.mean(0)) / joined.std(0).clamp(min=1e-6)


def _mean(vectors: Tensor, mask: Tensor) -> Tensor:
    return (vectors * mask[..., None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)


def _fit(
    scorer: WordScorer,
    sentences: Sequence[Tensor],
    labels: Tensor,
    shuffler: random.Random,
    progress: TrainingProgress,
) -> None:
    epochs = max(EPOCHS, math.ceil(MIN_STEPS / math.ceil(len(sentences) / BATCH_SIZE)))
    batches = [batch for _ in range(epochs) for batch in shuffled_batches(sentences, BATCH_SIZE, shuffler)]
    optimiser = torch.optim.AdamW(scorer.parameters(), LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, len(batches))
    for batch in batches:
        progress.check()
        words = pad_sequence([sentences[number] for number in batch], True, PADDING).to(labels.device)
        present = (words != PADDING)[..., None]
        ranked = scorer(words).masked_fill(~present, -1e4).sort(1, descending=True).values
        top = torch.arange(words.shape[1], device=words.device)[:, None] < TOP_SHARE * present.sum(1, True)
        known = ~labels[batch].isnan()
        pooled = (ranked * top).sum(1) / top.sum(1)
        total = binary_cross_entropy_with_logits(pooled[known], labels[batch][known], reduction="sum")
        optimiser.zero_grad()
        (total / known.sum().clamp(min=1)).backward()
        optimiser.step()
        schedule.step()


@torch.no_grad()
def _smoothed_logits(scorer: WordScorer, sentences: Sequence[Tensor], words_per_pass: int) -> Tensor:
    """The logits of all the sentences' words in one tensor, each averaged with its neighbours'."""
    kernel = scorer.vectors.new_tensor([[SMOOTHING]])

    def blurred(values: Tensor) -> Tensor:
        rows = values.transpose(1, 2)
        return conv1d(rows.flatten(0, 1)[:, None], kernel, padding="same").view(rows.shape)

    by_sentence: dict[int, Tensor] = {}
    for group in passes(sentences, words_per_pass):
        words = pad_sequence([sentences[number] for number in group], True, PADDING).to(kernel.device)
        present = (words != PADDING)[..., None].float()
        smoothed = (blurred(scorer(words) * present) / blurred(present)).cpu()
        by_sentence |= {n: own.T[: len(sentences[n])] for n, own in zip(group, smoothed, strict=True)}
    return torch.cat([by_sentence[number] for number in range(len(sentences))])

"""Trains one element's head from its wording, marked examples and yes/no answers.

1. The question-answering model learns the marked examples, and marks the answer in every other yes sentence.
2. Taggers learn those marks, each from two thirds of the sentences. On the third that it has not seen, each
   corrects the marks, since it knows from the no sentences which words mean nothing.
3. New taggers learn the corrected marks, with their edges. Their scores on the unseen thirds set the
   sentences' probabilities.

The settings are the same for every element. docs/reference/methods.md says what they were chosen on.
"""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import fmean

import torch
from more_itertools import chunked
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from inference.spans.element_head import (
    PLACE_FEATURES,
    TAGGERS,
    ElementHead,
    Sentences,
    WordTagger,
    in_context,
)
from inference.spans.question_answering import IMPOSSIBLE, Answerer, answer_words, span_lengths
from inference.spans.training import Marks, TrainingProgress
from inference.spans.whole_spans import WordLogits, best_spans, holds_a_list
from inference.spans.word_targets import EDGES, INSIDE, edge_targets
from inference.spans.word_vectors import PlacedSentence

MOST_YESES_MARKED = 1000
MOST_LONE_YESES = 0.4
MOST_WHOLE_LISTS = 0.2
# Unanswered sentences make up the noes to this many, and the half that score lowest are kept. Keeping more
# would teach a model to miss the kinds of yes that it has not been shown yet.
ENOUGH_NOES = 1200
# What a person has said is drawn this many times as often as a presumed no, or a yes with guessed words.
PERSON_WEIGHT = 3
# Some presumed noes are yeses, so they count for little in the sentences' probabilities.
PRESUMED_WEIGHT = 0.1
YESES_PER_BATCH, NOES_PER_BATCH = 8, 24
LEARNING_RATE, WEIGHT_DECAY = 3e-3, 0.05
# The weights in the loss of a word in a no, and of whole sentences, against a word in a yes.
NO_WORD_WEIGHT, SENTENCE_WEIGHT = 0.5, 0.05
EDGE_WEIGHT = 0.5
# How much a tagger's logits count beside the question-answering model's, and what each word starts with.
TAGGER_SAY, WORD_BONUS = 0.35, 1.0
LINEAR_C = 0.003
# The linear model's features are standardised, and the place's then count for this much more.
PLACE_BOOST = 5
SENTENCES_AT_ONCE = 64


@dataclass
class Row:
    """One sentence, and what is known of it for one element."""

    sentence: PlacedSentence
    answer: bool | None
    marks: Marks
    is_presumed: bool = False
    # Which tagger does not see it. None if none learns from it.
    fold: int | None = None
    # The question-answering model's, for a yes that nobody has marked.
    span_scores: Tensor | None = None
    # By word. NaN where nothing is known.
    targets: Tensor = field(init=False)
    # By word, whether it begins a span and whether it ends one.
    edges: Tensor = field(init=False)


def steps_for(yeses: int) -> tuple[int, int]:
    """How many updates each tagger gets in the first round, and in the second."""
    second = min(120 + 3 * yeses // 2, 800)
    return 2 * second // 5, second


def train_head(
    rows: Sequence[Row], ask: str, seed: int, progress: TrainingProgress, stepped: Callable[[float], None]
) -> ElementHead:
    """Trains a head. The rows are whole abstracts, with at least as many yeses and noes as taggers."""
    shuffler = random.Random(seed)
    torch.manual_seed(seed)
    # Examples that come without their abstracts would teach it that a sentence with a place is a no.
    ignores_place = fmean(row.sentence.among == 1 for row in rows if row.answer) > MOST_LONE_YESES
    for row in rows if ignores_place else ():
        row.sentence = row.sentence.alone()
    summaries = Sentences([row.sentence for row in rows]).summaries
    _presume_noes(rows, summaries, shuffler)
    _mark_yeses(rows, ask, shuffler, progress)
    first_steps, second_steps = steps_for(sum(row.answer is True for row in rows))

    guessed = [row for row in rows if row.span_scores is not None]
    _mark_edges(rows)
    taggers = _train_taggers(rows, first_steps, shuffler, stepped)
    for row, (words, _) in zip(guessed, _unseen_scores(taggers, guessed), strict=True):
        row.targets = _targets(row, words[:, INSIDE])

    _mark_edges(rows)
    taggers = _train_taggers(rows, second_steps, shuffler, stepped)
    for tagger in taggers if ignores_place else ():
        nn.init.zeros_(tagger.place.weight)
    head = ElementHead(taggers)
    tagged = torch.stack([logit for _, logit in _unseen_scores(taggers, rows)])
    alone = (tagged + _fit_linear(rows, summaries, head.sentence)) / 2
    _calibrate(rows, in_context([row.sentence for row in rows], alone), head.context)
    return head.eval()


def _presume_noes(rows: Sequence[Row], summaries: Tensor, shuffler: random.Random) -> None:
    """Takes some unanswered sentences for noes, as in learning from positive and unlabelled examples."""
    lacking = ENOUGH_NOES - sum(row.answer is False for row in rows)
    unanswered = [n for n, row in enumerate(rows) if row.answer is None and not row.marks]
    presumed = shuffler.sample(unanswered, max(0, min(lacking, len(unanswered))))
    for number in presumed:
        rows[number].answer, rows[number].is_presumed = False, True
    _assign_folds(rows, shuffler)
    if presumed:
        logits = _fit_linear(rows, summaries, nn.Linear(summaries.shape[1], 1))
        for number in sorted(presumed, key=logits.tolist().__getitem__)[max(TAGGERS, len(presumed) // 2) :]:
            rows[number].answer = None
        _assign_folds(rows, shuffler)


def _assign_folds(rows: Sequence[Row], shuffler: random.Random) -> None:
    for answer in (True, False, None):
        alike = [row for row in rows if row.answer is answer]
        for number, row in enumerate(shuffler.sample(alike, len(alike))):
            row.fold = number % TAGGERS if answer is not None or row.marks.outside else None


def _mark_yeses(rows: Sequence[Row], ask: str, shuffler: random.Random, progress: TrainingProgress) -> None:
    """Gives every row its first targets."""
    unmarked = [row for row in rows if row.answer and not row.marks.inside]
    if unmarked := shuffler.sample(unmarked, min(len(unmarked), MOST_YESES_MARKED)):
        answerer = Answerer(ask)
        examples = [(row.sentence, row.marks.inside) for row in rows if row.marks.inside]
        answerer.learn(examples, shuffler, progress.check)
        scores = answerer.span_scores([row.sentence for row in unmarked], progress.check)
        for row, own in zip(unmarked, scores, strict=True):
            row.span_scores = own
    for row in rows:
        if row.fold is not None:
            row.targets = _targets(row)


def _targets(row: Row, tagged: Tensor | None = None) -> Tensor:
    """What to learn of each word. People's marks beat any guess."""
    is_settled = row.answer is False or row.marks.complete
    targets = torch.full([len(row.sentence.words)], 0.0 if is_settled else math.nan)
    if row.span_scores is not None:
        scores, count = row.span_scores.clone(), len(row.span_scores)
        if tagged is not None:
            sums = pad(tagged[:count].cumsum(0), (1, 0))
            scores += TAGGER_SAY * (sums[1:] - sums[:-1, None] + WORD_BONUS * span_lengths(count))
        for first, end in row.sentence.touched_by([*row.marks.misfits, *row.marks.outside]):
            scores[first : first + 1, end - 1 : end] = IMPOSSIBLE
        targets[:count] = answer_words(scores) >= 0.5
        if tagged is not None:
            targets[tagged > 0] = 1  # A sentence may list more than the one answer.
    for target, spans in ((0, row.marks.outside), (1, row.marks.inside)):
        for first, end in row.sentence.touched_by(spans):
            targets[first:end] = target
    return targets


def _mark_edges(rows: Sequence[Row]) -> None:
    """People's marks show their own edges. A guess that is a list is cut, unless people mark lists whole."""
    marked = [(row.sentence, span) for row in rows for span in row.sentence.touched_by(row.marks.inside)]
    keeps_lists = fmean([holds_a_list(one.text, one.words[slice(*span)]) for one, span in marked] or [0])
    for row in (row for row in rows if row.fold is not None):
        sentence, spans = row.sentence, row.sentence.touched_by(row.marks.inside)
        if row.span_scores is not None and keeps_lists < MOST_WHOLE_LISTS:
            guess = WordLogits.without_edges(row.targets.nan_to_num().tolist())
            spans = best_spans(sentence.text, sentence.words, guess)
        row.edges = edge_targets(len(sentence.words), spans)


def _train_taggers(
    rows: Sequence[Row], steps: int, shuffler: random.Random, stepped: Callable[[float], None]
) -> list[WordTagger]:
    sample = Sentences([row.sentence for row in shuffler.sample(rows, min(len(rows), 400))])
    deviation, mean = torch.std_mean(sample.vectors, 0)
    taggers = [WordTagger(mean, (deviation > 0) / deviation.clamp(min=0.01)) for _ in range(TAGGERS)]
    for fold, tagger in enumerate(taggers):
        seen = [row for row in rows if row.fold not in (None, fold)]
        yeses = [row for row in seen if row.answer and (row.marks.inside or row.span_scores is not None)]
        noes = [row for row in seen if not row.answer]
        yeses += [row for row in yeses if row.marks.inside] * (PERSON_WEIGHT - 1)
        noes += [row for row in noes if not row.is_presumed] * (PERSON_WEIGHT - 1)
        optimiser = torch.optim.AdamW(
            tagger.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True
        )
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, LEARNING_RATE, steps, pct_start=0.1, anneal_strategy="linear"
        )
        for _ in range(steps):
            batch = shuffler.choices(yeses, k=YESES_PER_BATCH) + shuffler.choices(noes, k=NOES_PER_BATCH)
            loss = _loss(tagger, batch)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            stepped(loss.item())
    return [tagger.eval() for tagger in taggers]


def _loss(tagger: WordTagger, batch: Sequence[Row]) -> Tensor:
    sentences = Sentences([row.sentence for row in batch])
    logits, wholes = tagger(sentences)
    words, edges = logits[:, INSIDE], logits[:, EDGES]
    targets = torch.cat([row.targets for row in batch])
    answers = torch.tensor([float(row.answer is True) for row in batch])
    weights = torch.where(answers == 1, 1, NO_WORD_WEIGHT)[sentences.owners] * ~targets.isnan()
    by_word = binary_cross_entropy_with_logits(words, targets.nan_to_num(), weights, reduction="sum")
    wanted = torch.cat([row.edges for row in batch])
    by_edge = binary_cross_entropy_with_logits(edges, wanted.nan_to_num(), ~wanted.isnan(), reduction="sum")
    is_answered = torch.tensor([float(row.answer is not None) for row in batch])
    by_sentence = binary_cross_entropy_with_logits(wholes, answers, is_answered)
    return (by_word + EDGE_WEIGHT * by_edge) / weights.sum().clamp(min=1) + SENTENCE_WEIGHT * by_sentence


@torch.no_grad()
def _unseen_scores(taggers: Sequence[WordTagger], rows: Sequence[Row]) -> list[tuple[Tensor, Tensor]]:
    """Each row's logits by word, and its own, from a tagger that has not learnt from it."""
    scores: dict[int, tuple[Tensor, Tensor]] = {}
    for fold, tagger in enumerate(taggers):
        unseen = [n for n, row in enumerate(rows) if (n % TAGGERS if row.fold is None else row.fold) == fold]
        for part in chunked(unseen, SENTENCES_AT_ONCE):
            words, wholes = tagger(sentences := Sentences([rows[number].sentence for number in part]))
            scores |= zip(part, zip(words.split(sentences.lengths), wholes, strict=True), strict=True)
    return [scores[number] for number in range(len(rows))]


@torch.no_grad()
def _fit_linear(rows: Sequence[Row], summaries: Tensor, layer: nn.Linear) -> Tensor:
    """Makes the layer the mean of one linear model for each fold. Returns each row's logit when unseen."""
    deviation, mean = torch.std_mean(summaries, 0)
    scale = 1 / deviation.clamp(min=0.01)
    scale[-PLACE_FEATURES:] = PLACE_BOOST
    logits, weights, biases = torch.zeros(len(rows)), [], []
    for fold in range(TAGGERS):
        seen = [n for n, row in enumerate(rows) if row.answer is not None and row.fold != fold]
        features, answers = (summaries[seen] - mean) * scale, [rows[number].answer for number in seen]
        model = LogisticRegression(C=LINEAR_C, max_iter=1000).fit(features.numpy(), answers)
        weights.append(weight := torch.tensor(model.coef_[0]).float() * scale)
        biases.append(bias := float(model.intercept_[0]) - weight @ mean)
        share = torch.tensor([1 / TAGGERS if row.fold is None else row.fold == fold for row in rows])
        logits += share * (summaries @ weight + bias)
    layer.weight[0], layer.bias[0] = torch.stack(weights).mean(0), torch.stack(biases).mean()
    return logits


@torch.no_grad()
def _calibrate(rows: Sequence[Row], features: Tensor, layer: nn.Linear) -> None:
    """Fits the sentences' probabilities to the answers. Which were asked about does not bias this."""
    answered = [number for number, row in enumerate(rows) if row.answer is not None]
    weights = [PRESUMED_WEIGHT if rows[number].is_presumed else 1 for number in answered]
    model = LogisticRegression().fit(features[answered].numpy(), [rows[n].answer for n in answered], weights)
    layer.weight[0], layer.bias[0] = torch.tensor(model.coef_[0]), float(model.intercept_[0])

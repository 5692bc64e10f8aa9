"""The masked method: a span matters as much as hiding it lowers a sentence classifier's "yes".

This is Sent2Span as published (Liu et al., Findings of EMNLP 2021). It learns from sentence labels alone.
`decoding` chooses which spans to score, and which to keep.
"""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from statistics import fmean
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, dropout

from inference.encoders.fitting import Fitter, TrainingCheckpoint, plan_for
from inference.encoders.inputs import Window, passes, shuffled_batches, split_into_windows
from inference.spans.base import Check, Facts, FoundSpans, Limits, SplitText
from inference.spans.decoding import Span, WordSpan, surviving_spans, top_spans
from inference.spans.evaluation import sentence_scores
from inference.spans.fine_tuned import FineTunedModel
from inference.spans.training import Training
from inference.spans.whole_spans import without_scraps

NO, YES = 0, 1
UNLABELLED = -100
LEARNING_RATE = 5e-5
DROPOUT = 0.1
# With the sensitive setting, a sentence is searched from these log-odds of yes. The paper's are 0.
SENSITIVE_LOG_ODDS = -2.0


class SentenceClassifier(FineTunedModel):
    """A yes/no head for each element, on the encoder's raw [CLS] vector."""

    outputs_per_element = 2

    def forward(self, pieces: Tensor, attention: Tensor | None = None) -> Tensor:
        """Logits by sentence, element and answer."""
        vectors = dropout(self.vectors(pieces, attention)[:, 0], DROPOUT, self.training)
        return self.heads(vectors).unflatten(-1, (-1, 2))

    def encode(self, sentences: Sequence[str]) -> list[list[int]]:
        return self.tokenizer(list(sentences), truncation=True, max_length=self.max_pieces)["input_ids"]

    @torch.no_grad()
    def probabilities(self, sentences: Sequence[str]) -> Tensor:
        """The probability of yes, by sentence and element."""
        encoded = self.encode(sentences) if sentences else []
        of_yes = torch.zeros(len(encoded), len(self.elements))
        for numbers in passes(encoded, self.pieces_per_pass):
            of_yes[numbers] = self(*self.padded([encoded[n] for n in numbers])).softmax(-1)[..., YES].cpu()
        return of_yes

    def _classify(self, sentences: Sequence[str]) -> list[list[bool]]:
        return (self.probabilities(sentences) > 0.5).tolist()

    def _find_spans(
        self, texts: Sequence[SplitText], limits: Limits, sensitive: bool, check: Check
    ) -> list[FoundSpans]:
        return [
            FoundSpans(
                masked_spans(self, text.text, text.sentences, limits, sensitive, check),
                self._doubt(list(self.probabilities(text.sentence_texts()))),
            )
            for text in texts
        ]

    def _learn(self, training: Training, checkpoint: TrainingCheckpoint) -> Facts:
        """Fine-tunes on the sentence labels, and keeps the epoch with the best development F1."""
        examples, settings, progress = training.examples, training.settings, training.progress
        shuffler = random.Random(settings.seed)
        encoded = self.encode([example.text for example in examples])
        labels = torch.tensor(
            [[int(example.labels.get(key, UNLABELLED)) for key in self.elements] for example in examples]
        )
        plan = plan_for(len(examples), settings.epochs)
        fitter = Fitter(self, plan.steps, LEARNING_RATE)

        def losses(batch: list[int]) -> Iterator[Tensor]:
            labelled = int((labels[batch] != UNLABELLED).sum())
            for group in passes(encoded, self.pieces_per_pass, among=batch):
                logits = self(*self.padded([encoded[number] for number in group])).flatten(0, 1)
                wanted = labels[group].flatten().to(self.device)
                yield cross_entropy(logits, wanted, ignore_index=UNLABELLED, reduction="sum") / labelled

        done = 0
        best: dict[str, Any] = checkpoint.once("best", lambda: {"f1": -1.0})
        for epoch in range(1, plan.epochs + 1):
            self.train()
            for batch in shuffled_batches(encoded, plan.batch_size, shuffler):
                done += 1
                if not checkpoint.skips(done, fitter):
                    progress.step(done, plan.steps, fitter.step(partial(losses, batch)))
                    checkpoint.store_if_due(done, fitter)
            if done < checkpoint.resumed_at:
                continue
            f1 = 0.0  # With nothing to score on, the last epoch is kept.
            if scores := sentence_scores(self, training.dev_examples):
                f1 = fmean(score["f1"] for score in scores.values())
                progress.say(f"Epoch {epoch} of {plan.epochs}: development F1 {f1:.3f}")
            if f1 >= best["f1"]:
                weights = {name: value.to("cpu", copy=True) for name, value in self.state_dict().items()}
                best |= {"f1": f1, "epoch": epoch, "weights": weights}

        self.load_state_dict(best["weights"])
        progress.say(f"Kept epoch {best['epoch']}")
        return {
            "epochs": plan.epochs,
            "best_epoch": best["epoch"],
            "batch_size": plan.batch_size,
            "learning_rate": LEARNING_RATE,
        }


@torch.no_grad()
def masked_spans(
    classifier: SentenceClassifier,
    text: str,
    sentences: Iterable[tuple[int, int]],
    limits: Limits,
    sensitive: bool = False,
    check: Check = lambda: None,
) -> dict[str, list[Span]]:
    """One text's spans for each element in `limits`, in the sentences that the classifier calls positive."""
    found: dict[str, list[Span]] = {element: [] for element in limits}
    for start, end in sentences:
        words, windows = split_into_windows(text[start:end], classifier.tokenizer, classifier.max_pieces)
        falls: dict[str, dict[WordSpan, list[float]]] = defaultdict(dict)
        for window in windows:
            check()
            for element, scored in _score_window(classifier, window, limits, sensitive).items():
                falls[element].update(scored)
        for element, own in falls.items():
            of_no, of_yes = ({span: both[answer] for span, both in own.items()} for answer in (NO, YES))
            for first, stop in top_spans(of_yes, limits[element].max_spans, of_no):
                if whole := without_scraps(text[start:end], words[first:stop]):
                    left, right = words[first + whole[0]][0], words[first + whole[1] - 1][1]
                    found[element].append(Span(start + left, start + right, round(of_yes[first, stop], 4)))
    return found


def masked_logits(classifier: SentenceClassifier, window: Window, spans: Sequence[WordSpan]) -> Tensor:
    """The classifier's logits with each span masked in turn, by span, element and answer."""
    # Masking keeps the length, so these batches need no padding.
    pieces = torch.tensor(window.pieces, device=classifier.device)
    piece_words = torch.tensor(window.piece_words, device=classifier.device)
    rows = max(1, classifier.pieces_per_pass // len(pieces))
    logits = []
    for bounds in torch.tensor(spans, device=classifier.device).split(rows):
        hidden = (bounds[:, :1] <= piece_words) & (piece_words < bounds[:, 1:])
        logits.append(classifier(torch.where(hidden, classifier.tokenizer.mask_token_id, pieces)))
    return torch.cat(logits)


def _score_window(
    classifier: SentenceClassifier, window: Window, limits: Limits, sensitive: bool
) -> dict[str, dict[WordSpan, list[float]]]:
    """How far each logit falls for each span that survives elimination. One pass serves every element."""
    unmasked = classifier(torch.tensor([window.pieces], device=classifier.device))[0]
    least = SENSITIVE_LOG_ODDS if sensitive else 0
    positive = {
        element: column
        for column, element in enumerate(classifier.elements)
        if element in limits and unmasked[column, YES] - unmasked[column, NO] > least
    }
    if not positive:
        return {}

    def measure(spans: Sequence[WordSpan]) -> dict[WordSpan, list[list[float]]]:
        falls = unmasked - masked_logits(classifier, window, spans)
        return dict(zip(spans, falls.tolist(), strict=True))

    first, last = window.piece_words[1], window.piece_words[-2]
    words = [(word, word + 1) for word in range(first, last + 1)]
    falls = measure(words)
    candidates = {}
    for element, column in positive.items():
        survivors = surviving_spans([falls[word][column][YES] for word in words], limits[element].max_words)
        candidates[element] = [(first + start, first + stop) for start, stop in survivors]
    if longer := sorted({span for spans in candidates.values() for span in spans} - falls.keys()):
        falls |= measure(longer)
    return {
        element: {span: falls[span][positive[element]] for span in spans}
        for element, spans in candidates.items()
    }

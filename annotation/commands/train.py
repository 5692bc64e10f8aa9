"""`picolight train`: trains a span model on a corpus's sentence labels, and writes its folder."""

from collections.abc import Sequence
from pathlib import Path

from annotation.commands.files import CommandError, note, read_records
from annotation.commands.progress import TerminalProgress
from annotation.formats.records import GivenSentence
from inference.aggregation.targets import aggregate
from inference.encoders.encoder import best_device
from inference.encoders.presets import default_backbone
from inference.spans import model_folder
from inference.spans.model_folder import CARD, HEADS
from inference.spans.training import Example, TrainingSettings, count_labels, train, what_is_missing


def run(
    corpus: Path,
    dev: Path,
    target: str,
    method: str,
    output: Path,
    backbone: str | None,
    epochs: int | None,
    seed: int,
) -> None:
    """Learns every element that has enough labels, and says which it leaves out."""
    examples, dev_examples = _examples(corpus, target), _examples(dev, target)
    missing = {
        element: what_is_missing(count_labels(examples, element), count_labels(dev_examples, element))
        for element in dict.fromkeys(element for example in examples for element in example.labels)
    }
    elements = [element for element, lack in missing.items() if not lack]
    left_out = "; ".join(f"{element} {lack}" for element, lack in missing.items() if lack)
    if not elements:
        raise CommandError(f"{corpus} and {dev}: too few {target} targets: {left_out}")
    if left_out:
        note(f"Leaving out what cannot be learnt: {left_out}")
    _check_output(output)

    backbone = backbone or default_backbone(has_gpu=best_device().type == "cuda")
    settings = TrainingSettings(backbone, epochs, seed, method)
    trained = train(examples, dev_examples, elements, settings, TerminalProgress())
    model_folder.save(trained.model, output, {**trained.facts, "target": target})
    for element, scores in trained.facts["scores"].items():
        note(f"{element}: development sentence F1 {scores['f1']:.3f}")


def _examples(path: Path, scheme: str) -> list[Example]:
    records, problem = read_records(path)
    if problem:
        raise CommandError(problem)
    given = [(record.text, sentence) for record in records for sentence in record.sentences or ()]
    labels = _labels([sentence for _, sentence in given], scheme)
    if not any(labels):
        raise CommandError(f"{path}: no sentence has a {scheme} target, or votes to compute one from")
    return [Example(text[s.start : s.end], own) for (text, s), own in zip(given, labels, strict=True) if own]


def _labels(sentences: Sequence[GivenSentence], scheme: str) -> list[dict[str, bool]]:
    """Each sentence's labels: the file's own targets or, where it has none, its aggregated votes."""
    labels = [{key: bool(value) for key, value in s.targets.get(scheme, {}).items()} for s in sentences]
    for element in dict.fromkeys(element for sentence in sentences for element in sentence.votes):
        tallies = aggregate(
            (number, worker, answer)
            for number, sentence in enumerate(sentences)
            for worker, answer in sentence.votes.get(element, {}).items()
        )
        for number, tally in tallies.items():
            labels[number].setdefault(element, tally.targets[scheme])
    return labels


def _check_output(output: Path) -> None:
    """Refuses a folder that the model cannot go in, before any time is spent on training."""
    output.mkdir(parents=True, exist_ok=True)
    if (output / "config.json").exists() and not any((output / name).exists() for name in (HEADS, CARD)):
        raise CommandError(
            f"{output}: holds a config.json that the model would overwrite; choose another folder"
        )

"""`picolight extract`: finds spans in files of citations, and writes them as JSON Lines."""

from pathlib import Path
from typing import Any

from more_itertools import chunked
from tqdm import tqdm

from annotation.commands.files import CommandError, read_records, refuse_to_overwrite, sentences_of, writing
from annotation.formats.records import FormatError, Record
from annotation.formats.vocabulary import read_vocabulary
from annotation.formats.writers.lines import extraction_line
from inference.concepts.abbreviations import defined_in
from inference.concepts.lexicon import Lexicon, lexicon_of
from inference.concepts.linking import Phrase
from inference.concepts.participants import participants_in
from inference.spans import model_folder
from inference.spans.base import FoundSpans, SplitText


def run(
    files: list[Path], output: Path, model: Path | None, sensitive: bool, vocabulary: Path | None = None
) -> None:
    """Writes a line for each good record. If any was bad, the command then fails and names it."""
    if not (folder := model or model_folder.starter_folder()):
        raise CommandError("PICOLIGHT_STARTER has switched the starter model off, so give one with --model")
    refuse_to_overwrite(output, *files, *filter(None, [vocabulary]))
    lexicon = _lexicon(vocabulary) if vocabulary else None
    records: list[tuple[Path, Record]] = []
    problems: list[str] = []
    for path in files:
        good, problem = read_records(path)
        records += [(path, record) for record in good]
        problems += filter(None, [problem])
    if not records:
        raise CommandError("; ".join(problems))
    loaded = model_folder.load(folder)
    limits = model_folder.span_limits(folder)

    with (
        writing(output) as file,
        tqdm(total=len(records), desc="Extracting", unit="record", delay=1, mininterval=1) as bar,
    ):
        for batch in chunked(records, loaded.texts_at_once()):
            texts = [SplitText(record.text, sentences_of(record)) for _, record in batch]
            results = loaded.find_spans(texts, limits, sensitive)
            for (path, record), text, found in zip(batch, texts, results, strict=True):
                spans, size = _described(found, record.text, lexicon), participants_in(record.text)
                file.write(
                    extraction_line(
                        path.name, record.id, record, text.sentences, spans, found.piboso, participants=size
                    )
                )
            bar.update(len(batch))
    if problems:
        raise CommandError(f"{'; '.join(problems)}; the other records are in {output}")


def _lexicon(path: Path) -> Lexicon:
    with path.open("rb") as file:
        try:
            return lexicon_of(read_vocabulary(file).entries)
        except FormatError as error:
            raise CommandError(f"{path}: {error}") from error


def _described(found: FoundSpans, text: str, lexicon: Lexicon | None) -> dict[str, list[dict[str, Any]]]:
    """Each element's spans as JSON, with their concepts if there is a vocabulary."""
    described: dict[str, list[dict[str, Any]]] = {
        key: [{"start": s.start, "end": s.end, "text": text[s.start : s.end], "score": s.score} for s in own]
        for key, own in found.spans.items()
    }
    if lexicon is not None:
        definitions = defined_in(text)
        for element, own in described.items():
            for span in own:
                senses = Phrase(text, definitions, (span["start"], span["end"])).link(element, lexicon)
                span["concepts"] = [{"id": sense.code, "term": sense.term} for sense in senses]
    return described

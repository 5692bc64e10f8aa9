"""The design that a record's text suggests, against its publication types in the PubMed files."""

import json
from collections import Counter, defaultdict
from dataclasses import replace

from annotation.commands.cards import design_of
from annotation.commands.files import read_records
from benchmarks._harness import data_folder
from inference.cards.design import Design


def main() -> None:
    folder = data_folder(__doc__) / "citations"
    files = [path for path in sorted(folder.iterdir()) if path.name.startswith(("pubmed", "blue-light"))]
    guesses: dict[str, Counter[str]] = defaultdict(Counter)
    for record in (record for path in files for record in read_records(path)[0] if record.abstract):
        stated, guess = design_of([record]), design_of([replace(record, fields={})])
        # PubMed has no type for an ordinary study.
        guesses[str(stated.design if stated.is_stated else Design.OTHER_STUDY)][str(guess.design)] += 1
    records = sum(own.total() for own in guesses.values())
    accuracy = round(sum(own[design] for design, own in guesses.items()) / records, 3)
    print(json.dumps({"records": records, "accuracy": accuracy, "guesses_by_type": guesses}))


if __name__ == "__main__":
    main()

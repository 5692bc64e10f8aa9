"""`picolight aggregate`: turns a table of votes into a target for each sentence and element."""

from pathlib import Path

from annotation.commands.files import read, refuse_to_overwrite, writing
from annotation.formats.tables.answer_tables import read_votes
from annotation.formats.writers.lines import csv_line
from inference.aggregation.targets import SCHEMES, aggregate


def run(votes: Path, output: Path) -> None:
    refuse_to_overwrite(output, votes)
    rows = read(votes, read_votes)
    tallies = {
        element: aggregate((row.sentence, row.worker, row.answer) for row in rows if row.element == element)
        for element in {row.element for row in rows}
    }
    with writing(output) as file:
        file.write(csv_line(["sentence", "element", *SCHEMES, "yes", "no", "probability"]))
        for sentence, element in dict.fromkeys((row.sentence, row.element) for row in rows):
            if tally := tallies[element].get(sentence):
                targets = [int(tally.targets[scheme]) for scheme in SCHEMES]
                cells: list[object] = [*targets, tally.yes, tally.no, round(tally.probability, 4)]
            else:  # Everyone was unsure, which is not a no.
                cells = ["", "", "", 0, 0, ""]
            file.write(csv_line([sentence, element, *cells]))

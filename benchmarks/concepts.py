"""`extract --vocabulary` on EBM-NLP's test abstracts, against the headings that MEDLINE gives them.

Also the number of participants, against the sample sizes marked in PICO-Corpus's test abstracts.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks._corpora import records
from benchmarks._harness import data_folder, picolight, score
from inference.concepts.participants import participants_in
from inference.concepts.word_lists import value_of


def main() -> None:
    data = data_folder(__doc__)
    abstracts, mesh = data / "ebm-nlp" / "test.jsonl.gz", data / "mesh"
    with TemporaryDirectory() as scratch:
        output = Path(scratch, "out.jsonl")
        picolight("extract", abstracts, "--vocabulary", mesh / "descriptors.tsv.gz", "--output", output)
        lines = [json.loads(line) for line in output.read_text(encoding="utf-8").splitlines()]
        figures = score(data, "concepts", mesh / "headings.jsonl.gz", output)
    spans = [span for line in lines for own in line["spans"].values() for span in own]
    figures["spans_linked"] = round(sum(bool(span["concepts"]) for span in spans) / len(spans), 3)
    figures["with_participants"] = round(sum(bool(line["participants"]) for line in lines) / len(lines), 3)
    marked = [
        (participants_in(one["text"]), {value_of(one["text"][start:end]) for start, end in sizes})
        for one in records(data, "new-elements/test")
        if (sizes := one["spans"]["sample-size"])
    ]
    given = [number in sizes for number, sizes in marked if number]
    figures["sample_sizes"] = {"marked": len(marked), "given": len(given), "right": sum(given)}
    print(json.dumps(figures))


if __name__ == "__main__":
    main()

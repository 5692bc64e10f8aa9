"""`aggregate` on sentence-votes: each scheme's F1 against the experts, as the mean of three elements."""

import json
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from benchmarks._harness import data_folder, picolight, score
from inference.aggregation.targets import SCHEMES


def main() -> None:
    data, figures = data_folder(__doc__), {}
    with TemporaryDirectory() as scratch:
        targets = Path(scratch, "targets.csv")
        for votes in ("many", "three"):
            picolight("aggregate", data / f"sentence-votes/votes-{votes}.csv", "--output", targets)
            by_element = score(data, "votes", data / "sentence-votes/expert.csv", targets).values()
            figures[votes] = {scheme: round(fmean(f1[scheme] for f1 in by_element), 3) for scheme in SCHEMES}
    print(json.dumps(figures))


if __name__ == "__main__":
    main()

"""`picolight dedupe`: lists the groups of duplicates among the records of some files."""

import re
from collections import Counter
from functools import partial
from pathlib import Path
from urllib.parse import quote

from tqdm import tqdm

from annotation.commands.citation_details import citation_of
from annotation.commands.files import CommandError, note, read_records, refuse_to_overwrite, writing
from inference.duplicates.grouping import duplicate_groups
from inference.duplicates.profiles import Citation

# The separator, the escape itself, and whatever can end a line.
RESERVED = re.compile(r"[;%]|[^\S ]")


def run(files: list[Path], output: Path) -> None:
    """Writes a line of ids for each group. After a bad record it groups the rest, then fails, naming it."""
    refuse_to_overwrite(output, *files)
    ids: list[tuple[Path, str]] = []
    citations: list[Citation] = []
    problems: list[str] = []
    # A file that is named twice is not its own duplicate.
    for path in {path.resolve(): path for path in files}.values():
        records, problem = read_records(path)
        ids += [(path, record.id) for record in records]
        citations += map(citation_of, records)
        problems += filter(None, [problem])
    if not citations:
        raise CommandError("; ".join(problems))

    bar = partial(tqdm, delay=1, mininterval=1)
    groups = duplicate_groups(
        bar(citations, desc="Preparing", unit="record"), track=partial(bar, desc="Comparing", unit="pair")
    )
    labels = _labels(ids)
    with writing(output) as file:
        file.writelines(";".join(labels[position] for position in group) + "\n" for group in groups)
    if problems:
        raise CommandError(f"{'; '.join(problems)}; the groups of the other records are in {output}")
    distinct = len(ids) - sum(len(group) - 1 for group in groups)
    note(f"Records: {len(ids):,}. Groups: {len(groups):,}. Without duplicates: {distinct:,}.")


def _labels(ids: list[tuple[Path, str]]) -> list[str]:
    """A distinct label for each record: its id, FILE:ID if another file has it, #2 if its own repeats it."""
    files_with = Counter(own for _, own in set(ids))
    names = [own if files_with[own] == 1 else f"{path}:{own}" for path, own in ids]
    taken, seen, labels = set(names), Counter[str](), []
    for name in names:
        label = name
        seen[name] += 1
        if seen[name] > 1:
            while (label := f"{name}#{seen[name]}") in taken:
                seen[name] += 1
        labels.append(RESERVED.sub(lambda match: quote(match[0]), label))
    return labels

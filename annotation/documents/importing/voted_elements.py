"""Which element each name in a file of votes stands for. A name that the project lacks is never guessed.

The admin's answer for a name is an element's key, True for a new element, or False to leave its votes out.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from annotation.formats.records import Record, Rejection, element_key
from annotation.projects.models import Project

Answers = Mapping[str, str | bool]
# Any more are asked about once these are answered.
MOST_ASKED = 40


def names_in(entry: Record | Rejection) -> set[str]:
    """The names that an entry has votes on."""
    sentences = entry.sentences or () if isinstance(entry, Record) else ()
    return {name for sentence in sentences for name in sentence.votes}


def keys_for(project: Project, names: Iterable[str], answers: Answers) -> dict[str, str]:
    """For each name that is known or answered, its element's key: empty, where its votes are left out."""
    elements = list(project.elements.all())
    known = {element_key(one.name): one.key for one in elements} | {one.key: one.key for one in elements}
    keys = {}
    for name in names:
        answer = answers.get(name, name)
        if isinstance(answer, bool):
            keys[name] = known.get(name, name) if answer else ""
        elif answer in known:
            keys[name] = known[answer]
    return keys


def unknown_among(project: Project, names: Iterable[str], answers: Answers | None = None) -> list[str]:
    """The names that are neither the project's nor answered for."""
    names = set(names)
    return sorted(names - keys_for(project, names, answers or {}).keys())[:MOST_ASKED]


def question_about(filename: str, unknown: list[str]) -> str:
    """The refusal that asks the admin about unknown names."""
    names = ", ".join(f"“{name}”" for name in unknown)
    return (
        f"{filename} has votes on {names}, which this project has no element for. Nothing was imported. "
        "Say of each name which element it is, or that it is new, or to leave its votes out."
    )


def renamed(entry: Record | Rejection, keys: Mapping[str, str]) -> Record | Rejection:
    """An entry with its votes under their elements' keys."""
    if isinstance(entry, Rejection) or all(keys[name] == name for name in names_in(entry)):
        return entry
    sentences = []
    for number, sentence in enumerate(entry.sentences or (), start=1):
        votes: dict[str, dict[str, int | None]] = {}
        for name, given in sentence.votes.items():
            for worker, answer in given.items() if keys[name] else ():
                if votes.setdefault(keys[name], {}).setdefault(worker, answer) != answer:
                    cause = f"“{worker}” gave two different answers, under two names for “{keys[name]}”"
                    return Rejection(entry.line, f"sentence {number}: {cause}")
        sentences.append(replace(sentence, votes=votes))
    return replace(entry, sentences=tuple(sentences))

"""Sentences like the one on screen, with the admin's answers. Never gold or a test question."""

from dataclasses import dataclass

from annotation.documents.corpus.models import sentence_text
from annotation.formats.tables.known_answer_table import fingerprint
from annotation.pico.campaigns.models import Use
from annotation.pico.crowd.models import RULED_ANSWERS
from annotation.projects.models import Element
from inference.text.similarity import most_similar

SHOWN = 3
MOST_RULINGS = 2000


@dataclass(frozen=True)
class Precedent:
    text: str
    is_yes: bool
    explanation: str = ""


def precedents_for(element: Element, sentence: str) -> list[Precedent]:
    checks = element.known_answers.filter(use__in=[Use.GOLD, Use.TEST])
    # By text, since the same sentence can stand in two abstracts.
    hidden = {fingerprint(sentence), *checks.values_list("fingerprint", flat=True)}
    ruled = (
        element.questions.exclude(ruling="")
        .filter(ruling__in=RULED_ANSWERS)
        .order_by("-id")
        .values_list(sentence_text("sentence__"), "ruling")
    )
    lessons = element.known_answers.filter(use__in=[Use.EXAMPLE, Use.PRACTICE])
    settled = [
        *(Precedent(text, RULED_ANSWERS[ruling]) for text, ruling in ruled[:MOST_RULINGS]),
        *(Precedent(known.text, known.is_yes, known.explanation) for known in lessons),
    ]
    shown = [one for key, one in {fingerprint(one.text): one for one in settled}.items() if key not in hidden]
    return [shown[number] for number in most_similar(sentence, [one.text for one in shown], SHOWN)]

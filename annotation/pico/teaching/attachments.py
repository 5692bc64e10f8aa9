"""What undoing an import does to teaching. In a merge, answers and marks stay where they are, and count."""

from annotation.documents.corpus.attachments import Attachments, Work
from annotation.pico.teaching.models import CheckAbstract, Prompt, TeacherAnswer

TAUGHT_ON = "someone has taught an element on its abstracts"

ATTACHMENTS = Attachments(
    work=[
        Work(TeacherAnswer.objects.all(), TAUGHT_ON, "sentence__document"),
        Work(CheckAbstract.objects.exclude(marked_at=None), TAUGHT_ON),
    ],
    derived=[Prompt],
)

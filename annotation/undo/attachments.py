from annotation.corpus.attachments import Attachments
from annotation.undo.models import Action

ATTACHMENTS = Attachments(derived=[Action])

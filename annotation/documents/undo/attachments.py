from annotation.documents.corpus.attachments import Attachments
from annotation.documents.undo.models import Action

ATTACHMENTS = Attachments(derived=[Action])

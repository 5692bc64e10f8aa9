from annotation.documents.corpus.attachments import Attachments
from annotation.documents.duplicates.models import Pair, Signature

# A pair holds a decision, but not on one document: the copies that stay take it over from those that go.
ATTACHMENTS = Attachments(derived=[Pair, Signature])

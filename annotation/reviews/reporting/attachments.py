from annotation.documents.corpus.attachments import Attachments
from annotation.reviews.reporting.models import FileRow

# A row of a file's report keeps its own heading, and only loses its link.
ATTACHMENTS = Attachments(derived=[FileRow])

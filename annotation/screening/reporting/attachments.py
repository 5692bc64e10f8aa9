from annotation.corpus.attachments import Attachments
from annotation.screening.reporting.models import FileRow

# A row of a file's report keeps its own heading, and only loses its link.
ATTACHMENTS = Attachments(derived=[FileRow])

"""Every file that a team can take away, by its content and format."""

from typing import Any

from django.http import Http404, StreamingHttpResponse

from annotation.findings.evidence import docbins
from annotation.findings.evidence.conll import spans_conll
from annotation.findings.evidence.references import references_ris
from annotation.findings.evidence.sheets import table_csv, table_xlsx
from annotation.findings.evidence.training_data import count_unread
from annotation.pico.review import exports
from annotation.projects.models import Project
from reviewapp.pages import download

FORMATS = {"table": ["csv", "xlsx"], "spans": ["csv", "jsonl", "conll", "spacy"], "references": ["ris"]}


def export(project: Project, content: str, extension: str, **filters: Any) -> StreamingHttpResponse:
    """`filters` narrow the table as on its page. The other files cover the whole project."""
    name = exports.file_name(project, content)
    match content, extension:
        case "table", "csv":
            return download(name, extension, table_csv(project, **filters))
        case "table", "xlsx":
            return download(name, extension, table_xlsx(project, **filters))
        case "spans", "csv" | "jsonl":
            return exports.export(project, extension)
        case "spans", "conll":
            reply = download(name, extension, spans_conll(project))
            # Not in the file, since CoNLL has no comments and converters would read them as tokens.
            reply["Picolight-Unread-Records"] = count_unread(project)
            return reply
        case "spans", "spacy":
            return docbins.download(project)
        case "references", "ris":
            return download(name, extension, references_ris(project))
    raise Http404("There is no such export.")

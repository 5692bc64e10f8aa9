"""Loads, replaces and removes a project's vocabulary.

`load_file`, `load_mesh` and `remove` each start the loading job, which calls the functions that follow them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPException, IncompleteRead
from typing import IO, Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from django.conf import settings
from django.core.files.base import File
from django.db import transaction
from django.utils import timezone

from annotation.findings.concepts.mentions import replace_rows
from annotation.findings.concepts.models import Branch, Concept, Linking, Name, Vocabulary
from annotation.formats.limits import MAX_FILE_BYTES
from annotation.formats.vocabulary import ConceptRow
from annotation.pico.review.models import SpanChange
from annotation.projects.models import Project
from annotation.projects.services import active_job, start_job
from inference.concepts.lexicon import names_of
from reviewapp.errors import Refusal
from reviewapp.jobs.models import ACTIVE, Job, JobKind, Queue

LOADING = JobKind("load-vocabulary", Queue.LIGHT)

NLM_TIMEOUT_SECONDS = 30
CHUNK_BYTES = 1 << 18
NLM_ADVICE = "Try again later, or download the file yourself and upload it."

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class VocabularyStatus:
    """A project's vocabulary, and how far its loading and linking have got."""

    vocabulary: Vocabulary | None
    # The latest to load or remove one.
    job: Job | None
    linking_job: Job | None
    # Some mentions are out of date.
    is_behind: bool


def vocabulary_status(project: Project) -> VocabularyStatus:
    loaded = project.vocabularies.exclude(loaded_at=None).first()
    latest = project.vocabularies.select_related("job").first()
    linking = Linking.objects.filter(project=project).select_related("job").first()
    return VocabularyStatus(
        loaded if loaded and loaded.name else None,
        latest.job if latest else None,
        linking.job if linking else None,
        not linking or linking.after is not None or SpanChange.objects.filter(project=project).exists(),
    )


def load_file(project: Project, file: File) -> Job:
    name = str(file.name)
    if file.size > MAX_FILE_BYTES:
        raise Refusal(f"{name} is over the limit of {MAX_FILE_BYTES // 2**20} MB. Compress it with gzip.")
    upload = Vocabulary().file
    upload.save(name, file, save=False)
    try:
        return _start(project, f"Load the vocabulary {name}", name=name, file=upload.name)
    except Refusal:
        upload.delete(save=False)
        raise


def load_mesh(project: Project) -> Job:
    if not settings.MESH_URL:
        raise Refusal("Fetching MeSH is switched off here. Download its descriptor XML, and upload that.")
    return _start(project, "Load MeSH from the NLM", name="MeSH", from_nlm=True)


def remove(project: Project) -> Job:
    if not project.concepts.filter(code__gt="").exists():
        raise Refusal("This project has no vocabulary.")
    return _start(project, "Remove the vocabulary")


def download_mesh(into: IO[bytes], progress: Progress) -> str:
    """Fetches MeSH from the US National Library of Medicine, and returns its year if the address has one.

    The NLM's folder holds one edition, and the next comes before its year starts. So three years are tried.
    """
    this_year = timezone.now().year
    years = map(str, range(this_year + 1, this_year - 2, -1)) if "{year}" in settings.MESH_URL else [""]
    for year in years:
        address = settings.MESH_URL.replace("{year}", year)
        try:
            if _fetch(address, into, progress):
                return year
        except HTTPError as error:
            if error.code != HTTPStatus.NOT_FOUND:
                raise Refusal(f"{address} answered with error {error.code}. {NLM_ADVICE}") from error
        except (OSError, HTTPException, ValueError) as error:
            is_cut = isinstance(error, IncompleteRead)
            cause = "it was cut short" if is_cut else getattr(error, "reason", error)
            raise Refusal(f"MeSH could not be fetched from {address} ({cause}). {NLM_ADVICE}") from error
    raise Refusal(f"MeSH is not at {settings.MESH_URL}. {NLM_ADVICE}")


def store_concepts(project: Project, rows: Sequence[ConceptRow]) -> None:
    """Adds or updates a batch of concepts. One that stays keeps its id, and a repeat changes nothing."""
    known = {one.code: one for one in project.concepts.filter(code__in=[row.code for row in rows])}
    concepts = [Concept(project=project, code=r.code, term=r.term, synonyms=list(r.synonyms)) for r in rows]
    changed = []
    for concept in concepts:
        if old := known.get(concept.code):
            concept.id = old.id
            if (old.term, old.synonyms) != (concept.term, concept.synonyms):
                changed.append(concept)
    Concept.objects.bulk_update(changed, ["term", "synonyms"], 100)
    Concept.objects.bulk_create(concept for concept in concepts if concept.code not in known)

    pairs = [(concept.id, row) for concept, row in zip(concepts, rows, strict=True)]
    ids = [concept.id for concept in known.values()]
    branches = [(pk, number) for pk, row in pairs for number in row.tree_numbers]
    replace_rows(Branch.objects.filter(concept__in=ids), ("concept_id", "number"), branches)
    names = [(pk, project.id, *name) for pk, r in pairs for name in names_of(r.code, r.term, r.synonyms)]
    replace_rows(Name.objects.filter(concept__in=ids), ("concept_id", "project_id", "key", "spelling"), names)


@transaction.atomic
def _start(project: Project, title: str, **fields: Any) -> Job:
    project.lock()
    if job := active_job(project, LOADING):
        raise Refusal(f"“{job.title}” has not finished. Wait for it, or cancel it.")
    # Jobs that were cancelled or killed have left their uploads.
    for earlier in project.vocabularies.exclude(file="").exclude(job__status__in=ACTIVE):
        earlier.file.delete()
    return project.vocabularies.create(job=start_job(project, LOADING, title), **fields).job


def _fetch(address: str, into: IO[bytes], progress: Progress) -> bool:
    """Downloads the file, and returns whether it was there."""
    with urlopen(Request(address, headers={"User-Agent": "Picolight"}), timeout=NLM_TIMEOUT_SECONDS) as reply:
        # A missing file can lead to a page that says so, with the status of a success.
        if reply.headers.get_content_type() == "text/html":
            return False
        total = int(reply.headers.get("Content-Length", 0))
        while chunk := reply.read1(CHUNK_BYTES):
            into.write(chunk)
            if max(total, into.tell()) > MAX_FILE_BYTES:
                raise Refusal(f"{address} is larger than {MAX_FILE_BYTES:,} bytes.")
            progress(into.tell(), total)
    if into.tell() < total:
        raise IncompleteRead(b"")
    return True

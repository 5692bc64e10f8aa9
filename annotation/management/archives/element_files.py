"""Exports an element with its wording, examples and model as one zip, and imports it into another project."""

from collections import defaultdict
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO
from zipfile import ZipFile

from django.db import transaction
from django.http import FileResponse
from django.utils.text import slugify

from annotation.formats import limits
from annotation.formats.elements import GivenElement, GivenExample, read_elements, write_elements
from annotation.formats.records import FormatError, element_key
from annotation.management.archives.archive_zip import open_within_limits
from annotation.management.archives.checks import is_plain_model
from annotation.pico.review.highlighting import live_versions
from annotation.pico.teaching import services
from annotation.pico.teaching.answers import lock
from annotation.pico.teaching.datasets import with_answers
from annotation.pico.teaching.models import Said, TeacherAnswer
from annotation.pico.training import versions
from annotation.pico.training.models import ModelVersion, Start
from annotation.projects.models import Element, Project
from annotation.projects.services import create_element
from inference.spans.registry import TAUGHT
from inference.spans.training import Example, Marks, default_ask
from reviewapp.checked_zips import ZIP_FAULTS
from reviewapp.errors import Refusal
from reviewapp.jobs.models import Status

WORDING, MODEL = "elements.json", "model.zip"


def _exported_version(element: Element) -> ModelVersion | None:
    """The taught model that an export holds: the live one, or else the newest."""
    taught = element.project.model_versions.filter(elements=element, method=TAUGHT, job__status=Status.DONE)
    return taught.filter(number=live_versions(element.project).get(element, 0)).first() or taught.first()


def export_element(element: Element) -> FileResponse:
    """The zip. It names nobody, and leaves out the crowd's votes and the checked sample."""
    answers: dict[str, list[TeacherAnswer]] = defaultdict(list)
    for one in element.teacher_answers.exclude(said=Said.SKIPPED).select_related("sentence__document"):
        answers[one.sentence_text].append(one)
    examples = []
    for text, own in answers.items():
        marks = with_answers(Example(text, {}), element.key, own).marks.get(element.key, Marks())
        examples.append(GivenExample(text, list(marks.inside) if marks.complete else None))
    # Its model knows it by its key, which stays as it was when the element is renamed.
    name = element.name if element_key(element.name) == element.key else element.key
    given = GivenElement(
        name, element.question, element.ask, element.instructions, element.seed_words, examples
    )

    file = TemporaryFile()  # noqa: SIM115 (the response closes it)
    with ZipFile(file, "w") as packed:
        packed.writestr(WORDING, write_elements([given]))
        if version := _exported_version(element):
            with versions.open_finished(version) as model, packed.open(MODEL, "w", force_zip64=True) as part:
                copyfileobj(model, part)
    file.seek(0)
    return FileResponse(
        file, as_attachment=True, filename=f"{slugify(element.name) or 'element'}.element.zip"
    )


def import_elements(project: Project, file: IO[bytes]) -> list[Element]:
    """Adds the elements of an exported zip, or of an elements file. No model goes live by this."""
    with TemporaryFile() as model:
        try:
            listed, has_model = _unpack(file, model)
        except FormatError as error:
            raise Refusal(f"That file was not imported: {error}.") from error
        if has_model and not (len(listed) == 1 and is_plain_model(model)):
            raise Refusal("The model in that file is not as Picolight writes it. Export the element again.")
        with transaction.atomic():
            elements = [_add(project, given) for given in listed]
            if has_model:
                lock(elements[0])
                key, sha256 = versions.store_zip(model)
                facts = {"method": TAUGHT, "imported": True, "knows_spans": [], "saw_span_labels": True}
                origin = {"start": Start.BACKBONE, "parent": None, "backbone": ""}
                services.add_version(elements[0], archive=key, sha256=sha256, facts=facts, **origin)
    for element in elements:
        services.start_if_due(element)
    return elements


def _unpack(file: IO[bytes], model: IO[bytes]) -> tuple[list[GivenElement], bool]:
    """The file's elements, and whether it had a model, which is copied out."""
    most = limits.MAX_ELEMENTS_BYTES + 1
    is_zip = file.read(2) == b"PK"
    file.seek(0)
    if not is_zip:
        return read_elements(file.read(most)), False
    try:
        with open_within_limits(file) as packed:
            # Someone may have unzipped it, and zipped its folder again.
            names = {name.rpartition("/")[2]: name for name in packed.namelist()}
            if WORDING not in names:
                raise FormatError(f"it has no {WORDING}, so it is cut short or not an exported element")
            if MODEL in names:
                if packed.getinfo(names[MODEL]).file_size > limits.MAX_UNPACKED_BYTES:
                    raise FormatError(f"its model is larger than {limits.MAX_UNPACKED_BYTES:,} bytes")
                with packed.open(names[MODEL]) as part:
                    copyfileobj(part, model)
            with packed.open(names[WORDING]) as part:
                return read_elements(part.read(most)), MODEL in names
    except ZIP_FAULTS as error:
        raise FormatError("the zip is damaged or cut short; get it again") from error


def _add(project: Project, given: GivenElement) -> Element:
    wording = {name: value for name in limits.MAX_WORDING_CHARS if (value := getattr(given, name))}
    element = create_element(project, **{"ask": default_ask(given.key)} | wording)
    TeacherAnswer.objects.bulk_create(
        TeacherAnswer(
            element=element,
            text=one.text,
            said=Said.YES if one.spans is None else Said.MARKED if one.spans else Said.NO,
            spans=one.spans or [],
        )
        for one in given.examples
    )
    return element

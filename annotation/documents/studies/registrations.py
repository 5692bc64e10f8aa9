from collections.abc import Collection, Sequence

from django.db.models import QuerySet

from annotation.documents.corpus.models import Document
from annotation.documents.studies.models import Registration
from annotation.formats.citations.registry_numbers import registry_numbers


def note_registrations(documents: Sequence[Document]) -> None:
    """Harmless for a document that has been noted before."""
    Registration.objects.bulk_create(
        (
            Registration(document=document, number=number)
            for document in documents
            for number in sorted(registry_numbers(document.text, document.original_fields))
        ),
        ignore_conflicts=True,
    )


def registrations_of(reports: Collection[int]) -> QuerySet[Registration]:
    """With those of their merged copies."""
    return Registration.objects.filter(document__in=Document.objects.filter(id__in=reports).with_copies())

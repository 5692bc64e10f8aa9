"""Gives each imported record its design, and tells it again after a merge, since a copy may state it."""

from collections.abc import Sequence

from annotation.documents.corpus.attachments import Attachments, Regrouping, StoredRecord
from annotation.documents.corpus.models import Import
from annotation.findings.cards import designs
from annotation.findings.cards.models import RecordDesign


def _batch_stored(source: Import, stored: Sequence[StoredRecord]) -> None:
    designs.store_new(one.document for one in stored)
    if primaries := {one.document.primary_id for one in stored if one.document.is_copy}:
        designs.store_again(primaries)


def _regroup(change: Regrouping) -> None:
    designs.store_again(change.documents)


ATTACHMENTS = Attachments(derived=[RecordDesign], batch_stored=_batch_stored, regroup=_regroup)

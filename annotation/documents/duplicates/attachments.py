"""What an import does here: each exact copy that it stores gets its pair."""

from collections.abc import Sequence

from annotation.documents.corpus.attachments import Attachments, StoredRecord
from annotation.documents.corpus.models import Import
from annotation.documents.duplicates.models import Pair, PairState, Reason, Signature


def _pair_exact_copies(source: Import, stored: Sequence[StoredRecord]) -> None:
    """Exact copies are stored as merged already, so nothing needs regrouping."""
    Pair.objects.bulk_create(
        Pair(
            project=source.project,
            first=item.first_copy,
            second=item.document,
            state=PairState.MERGED,
            reason=Reason.EXACT,
        )
        for item in stored
        if item.note
    )


# A pair holds a decision, but not on one document: the copies that stay take it over from those that go.
ATTACHMENTS = Attachments(derived=[Pair, Signature], batch_stored=_pair_exact_copies)

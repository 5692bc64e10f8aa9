"""What an import does here: each exact copy that it stores gets its pair."""

from collections.abc import Sequence

from annotation.documents.corpus.attachments import Attachments, StoredRecord
from annotation.documents.corpus.models import Import
from annotation.documents.duplicates.models import Pair, PairState, Reason, Signature


def _pair_exact_copies(source: Import, stored: Sequence[StoredRecord]) -> None:
    """Exact copies are stored as merged already, so nothing needs regrouping."""
    exact = {"project": source.project, "state": PairState.MERGED, "reason": Reason.EXACT}
    copies = (item for item in stored if item.note)
    Pair.objects.bulk_create(Pair(first=item.first_copy, second=item.document, **exact) for item in copies)


# A pair holds a decision, but not on one document: the copies that stay take it over from those that go.
ATTACHMENTS = Attachments(derived=[Pair, Signature], batch_stored=_pair_exact_copies)

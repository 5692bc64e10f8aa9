"""Writes all that follows from the pairs: `merged_into`, the imports' reports, and each app's own rows."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from django.db.models import F

from annotation.documents.corpus.attachments import Regrouping, declared
from annotation.documents.corpus.models import Document, Import, ImportNote
from annotation.documents.corpus.storing import note_of, same_as
from annotation.documents.duplicates.groups import Groups
from annotation.documents.duplicates.models import Pair, PairState


def store(groups: Groups, leaving: Collection[int] = ()) -> None:
    """Those `leaving` are about to be deleted, so nothing is prepared for them."""
    _store_pairs(groups)
    rows = groups.documents
    primaries = {one: None if groups.primary_of(one) == one else groups.primary_of(one) for one in rows}
    moved = {one: primary for one, primary in primaries.items() if primary != rows[one]["merged_into"]}
    hidden = {one for one in moved if rows[one]["merged_into"] is None}
    returned = {one for one in moved if moved[one] is None}
    Document.objects.bulk_update(
        [Document(id=one, merged_into_id=primary) for one, primary in moved.items()], ["merged_into"], 200
    )

    _rewrite_notes(groups, moved)
    more_copies = Counter(rows[one]["source"] for one in hidden)
    more_copies.subtract(rows[one]["source"] for one in returned)
    for source, more in sorted(more_copies.items()):
        Import.objects.filter(id=source).update(added=F("added") - more, duplicates=F("duplicates") + more)

    members = defaultdict(list)
    for one in sorted(rows.keys() - leaving):
        members[groups.primary_of(one)].append(one)
    change = Regrouping(groups.project, dict(members), hidden, returned.difference(leaving))
    for attachments in declared():
        attachments.regroup(change)


def _store_pairs(groups: Groups) -> None:
    """Of the doubtful pairs between two groups, one is asked, unless a person has kept the groups apart."""
    answered = {groups.between(pair.ends) for pair in groups.pairs if pair.state != PairState.DOUBTFUL}
    changed = []
    for pair in groups.pairs:
        between = groups.between(pair.ends)
        moot = pair.state == PairState.DOUBTFUL and (between in answered or groups.are_merged(pair.ends))
        answered.add(between)
        if pair.id and moot != pair.moot:
            changed.append(pair)
        pair.moot = moot
    Pair.objects.bulk_update(changed, ["moot"], 200)
    Pair.objects.bulk_create(pair for pair in groups.pairs if not pair.id)


def _rewrite_notes(groups: Groups, moved: Mapping[int, int | None]) -> None:
    primaries = Document.objects.only("title", "text").in_bulk(set(filter(None, moved.values())))
    ImportNote.objects.filter(copy__in=[one for one in moved if not moved[one]]).delete()
    notes = ImportNote.objects.select_related("original").in_bulk(moved, field_name="copy_id")
    new = []
    for one, primary_id in moved.items():
        if not primary_id:
            continue
        primary, row = primaries[primary_id], groups.documents[one]
        if (note := notes.get(one)) and note.original:
            # What it says of its votes stays true.
            note.cause = same_as(primary) + note.cause.removeprefix(same_as(note.original))
            note.original = primary
        else:
            new.append(note_of(Document(id=one, source_id=row["source"], line=row["line"]), primary))
    ImportNote.objects.bulk_update(notes.values(), ["cause", "original"], 200)
    ImportNote.objects.bulk_create(new)

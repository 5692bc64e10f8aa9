"""Three people import, merge, mark, screen and undo at random. A new feature adds its actions here."""

import json
import re
from collections import Counter, defaultdict
from itertools import count

from django.core.files.base import ContentFile
from django.db.models import Case, F, Q, Value, When
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from annotation.corpus.services import count_listed, start_import
from annotation.duplicates import merging
from annotation.duplicates.undoing import start_undoing
from annotation.evidence.table import all_rows
from annotation.projects.services import create_project
from annotation.review import adjudication, assignments, decisions, history
from annotation.review.desk import desk_of
from annotation.review.models import Completion, Decision, DualReview, Remark
from annotation.screening import opinions, progress
from annotation.screening.models import Opinion
from annotation.screening.records import load
from annotation.screening.reporting import files, full_texts
from annotation.screening.reporting.flow import flow_of
from annotation.screening.reviews import create_review
from annotation.undo.models import Action
from reviewapp.accounts.models import User
from reviewapp.errors import Refusal
from reviewapp.jobs.models import Job
from tests.app.conftest import Person
from tests.app.reporting import finish, table
from tests.app.workflows import leaks
from tests.app.workflows.model import PASSED, Event, Model

NAMES = ["ada", "ben", "cleo"]
TRIALS = [
    ("Zinc lozenges against common colds among healthy adults", "Sore throats cleared sooner."),
    ("Honey before bedtime for coughing children", "Night waking fell sooner."),
    ("Garlic capsules and winter infections of older adults", "Fewer took antibiotics."),
]
# As a bare title, as published, and in capitals with one more sentence.
ENTRIES = [
    (spell(title), abstract * has_abstract + more, f"10.1000/trial{number}")
    for number, (title, abstract) in enumerate(TRIALS)
    for spell, has_abstract, more in ((str, 0, ""), (str, 1, ""), (str.upper, 1, " Nobody was harmed."))
]
# It captures the app whose table a statement changes.
WRITE = re.compile(r'\s*(?:INSERT(?: OR \w+)? INTO|UPDATE|DELETE FROM) "?([a-z]+)_')
# Of all runs: the steps, and what became of each.
TALLY = Counter()

anyone = st.sampled_from(NAMES)
any_one = st.integers(0, 11)
any_review = st.sampled_from([False, True])
any_verdict = st.sampled_from(["include", "exclude", "maybe"])
has_records = precondition(lambda self: self.documents)
_readable = {}


def words_of(document):
    return document.text.replace(".", " ").lower().split()


class Workflows(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        users = [User.objects.get_or_create(username=name, is_superuser=True)[0] for name in NAMES]
        self.project = project = create_project(users[0], name="Trials")
        self.members = {
            user.username: project.memberships.get_or_create(user=user, role="admin")[0] for user in users
        }
        self.people = {user.username: Person(user, project) for user in users}
        self.reviews = {
            is_dual: create_review(project, name="Colds", population="adults", is_dual=is_dual)
            for is_dual in (False, True)
        }
        finish("rank-review")
        self.model, self.notes = Model(), count()
        self.checked, self.statements = set(), leaks.Statements().__enter__()
        self.look()

    def look(self):
        """Which documents are duplicates is the app's to say."""
        self.documents = list(self.project.documents.select_related("merged_into", "project"))
        groups = defaultdict(set)
        for document in self.documents:
            groups[document.primary_id].add(document.id)
        self.records = {primary: frozenset(group) for primary, group in groups.items()}
        self.note_what_is_revealed()

    def note_what_is_revealed(self):
        """A verdict that has met another stays known, even if the other is taken back."""
        dual = self.reviews[True].id
        for record in self.records.values():
            if self.model.standing(dual, record, True) != "half":
                self.model.revealed.update(self.model.opinions(dual, record))

    def pick(self, number):
        document = self.documents[number % len(self.documents)]
        return document, self.records[document.primary_id]

    def attempt(self, name, service, *arguments, **options):
        """Whether it was allowed. The invariants then show that a refusal changed nothing."""
        try:
            service(*arguments, **options)
        except Refusal:
            TALLY[f"{name}: refused"] += 1
            return False
        TALLY[f"{name}: done"] += 1
        return True

    def act(self, name, event, service, *arguments, then_undo=False, **options):
        """Whether it made an action. One that is undone at once must leave what was there before."""
        before, last = then_undo and self.observe(event), Action.objects.last()
        if (
            not self.attempt(name, service, *arguments, **options)
            or (action := Action.objects.last()) == last
        ):
            return False
        event.action = action.id
        self.model.events.append(event)
        self.note_what_is_revealed()
        if event.side and self.compare_if_both_finished(event):
            return True
        if then_undo:
            assert self.undo_event(event), "an action cannot be undone at once"
            assert self.observe(event) == before, "an action and its undo left something else"
        return not then_undo

    # Records

    @initialize(
        files=st.lists(st.lists(st.sampled_from(ENTRIES), min_size=1, max_size=2), min_size=2, max_size=2),
        names=st.permutations(NAMES),
        first_turn=st.integers(0, 999),
    )
    def begin(self, files, names, first_turn):
        """With work under way, since a run may be given only some of the rules."""
        self.turns = count(first_turn)
        for entries in files:
            self.import_search(entries, "PubMed")
            self.look()
            if entries is files[0]:
                self.assign(0, names)
                self.decide_span(names[0], 0, 0, "accepted", then_undo=False)
            for is_dual in self.reviews:
                self.screen(names.pop(0) if is_dual else "ada", is_dual, -1, "include", then_undo=False)

    @precondition(lambda self: len(self.documents) < 10)
    @rule(entries=st.lists(st.sampled_from(ENTRIES), min_size=1, max_size=2), database=st.sampled_from("AB"))
    def import_search(self, entries, database):
        content = table(["title", "abstract", "doi"], *entries)
        self.model.searches[self.bring(content, database=database)] = tuple(sorted(entries)), database

    @precondition(lambda self: 0 < len(self.documents) < 10)
    @rule(number=any_one)
    def import_again(self, number):
        if searches := [search for search in self.model.searches.values() if search]:
            self.import_search(*searches[number % len(searches)])

    @precondition(lambda self: len(self.documents) < 10)
    @rule(trial=st.sampled_from(TRIALS))
    def import_votes(self, trial):
        sentence = {"start": 0, "end": len(trial[0]), "votes": {"population": {"w1": 1}}}
        line = {"text": "\n\n".join(trial), "sentences": [sentence]}
        self.model.searches[self.bring(json.dumps(line).encode())] = None

    def bring(self, content, **details):
        source = start_import(self.members["ada"], ContentFile(content, name="search"), **details)
        finish("import")
        TALLY["import: done"] += 1
        return source.id

    @has_records
    @rule(number=any_one)
    def undo_import(self, number):
        source = self.pick(number)[0].source
        own = [one.id for one in self.documents if one.source_id == source.id]
        if self.attempt("undo import", start_undoing, source):
            assert not self.model.has_work(own), "an import with work on it was undone"
            finish("undo-import")
            del self.model.searches[source.id]
            self.model.events = [
                event for event in self.model.events if event.document not in own or event.withdraws
            ]
        elif not self.model.has_work(own) and None not in self.model.searches.values():
            # A side's history stays, even where the side holds nothing.
            blind = Q(document__in=own, assignment__isnull=False)
            kept = [Decision.objects.filter(blind), Remark.objects.filter(blind)]
            assert any([*kept, DualReview.objects.filter(document__in=own)]), "an untouched import must stay"

    @has_records
    @rule(name=anyone, one=any_one, other=any_one, then_undo=st.booleans())
    def merge(self, name, one, other, then_undo):
        (one, own), (other, theirs) = self.pick(one), self.pick(other)
        before = then_undo and [self.observe_record(group) for group in (own, theirs)]
        if own != theirs and self.attempt("merge", merging.merge_by_hand, self.members[name], one, other):
            self.look()
            assert own | theirs in self.records.values()
            if then_undo:
                self.split(
                    name, self.project.pairs.get(first=min(one.id, other.id), second=max(one.id, other.id))
                )
                assert [self.observe_record(group) for group in (own, theirs)] == before

    @has_records
    @rule(name=anyone, number=any_one)
    def unmerge(self, name, number):
        if pairs := list(self.project.pairs.filter(state="merged")):
            self.split(name, pairs[number % len(pairs)])

    def split(self, name, pair):
        before = len(self.records)
        assert self.attempt("unmerge", merging.decide, self.members[name], pair, "doubtful")
        self.look()
        assert len(self.records) == before + 1

    # Spans

    @has_records
    @rule(number=any_one, names=st.permutations(NAMES))
    def assign(self, number, names):
        pair, before = [self.members[name].user for name in names[:2]], self.in_dual_review()
        if self.attempt("assign", assignments.assign, self.project, pair, self.pick(number)[0].source):
            self.model.assigned |= self.in_dual_review() - before

    def in_dual_review(self):
        unsettled = DualReview.objects.filter(document__project=self.project, settled_at=None)
        return set(unsettled.values_list("document", flat=True))

    @precondition(lambda self: self.model.assigned)
    @rule(name=anyone, to=st.sampled_from([*NAMES, None]))
    def hand_over(self, name, to):
        user = self.members[name].user
        left = [one.review for one in assignments.unfinished(self.project, user)]
        others = [review.assignments.exclude(reviewer=user).get(handed_over=False) for review in left]
        if self.attempt("hand over", assignments.hand_over, self.project, user, to and self.members[to].user):
            for review, other in zip(left, others, strict=True) if not to else ():
                primary, side = review.document.primary_id, other.reviewer.username
                theirs = self.model.in_force(["span"], self.records[primary], side=side)
                is_complete = self.model.is_complete(primary, side)
                self.lift_blind(primary)
                self.model.events += [
                    Event("span", side, e.document, e.scope, e.value, e.word) for e in theirs
                ]
                if is_complete:
                    self.complete_by_itself(primary)

    def side_of(self, name, document, record):
        desk = desk_of(self.members[name], document)
        return name if desk.dual_review or self.model.assigned & record else None

    @has_records
    @rule(
        name=anyone,
        number=any_one,
        place=st.sampled_from([0, -1, -4]),
        verdict=st.sampled_from(["accepted", "accepted", "rejected", "suggested"]),
        then_undo=st.booleans(),
    )
    def decide_span(self, name, number, place, verdict, then_undo):
        document, record = self.pick(number)
        word, side = words_of(document)[place], self.side_of(name, document, record)
        event = Event("span", name, document.id, record, verdict, word, side=side)
        if verdict == "suggested":
            event.kind = "take back span"
            event.withdraws = self.model.in_force(["span"], record, word=word, side=side)
            event.withdraws += self.completions(document, side)
        start = document.text.lower().index(word)
        span = ("outcome", start, start + len(word), verdict)
        self.act("span", event, decisions.decide, self.members[name], document, *span, then_undo=then_undo)

    def completions(self, document, side):
        reopened = [document.primary_id] if side else [document.id, document.primary_id]
        return self.model.in_force(["complete"], reopened, side=side)

    @has_records
    @rule(name=anyone, number=any_one, then_undo=st.booleans())
    def complete(self, name, number, then_undo):
        document, record = self.pick(number)
        side = self.side_of(name, document, record)
        # With no model, only an element that has a span can be complete.
        kind = "complete" if side or self.model.spans(record).keys() & words_of(document) else "remark"
        event = Event(kind, name, document.id, record, side=side)
        self.act("complete", event, decisions.complete, self.members[name], document, then_undo=then_undo)

    @precondition(lambda self: self.model.assigned)
    @rule(number=any_one, place=st.sampled_from([0, -1]))
    def work_as_assigned(self, number, place):
        """Chance alone seldom brings both sides of one record to their end."""
        waiting = [
            (name, one)
            for name in NAMES
            for one in assignments.unfinished(self.project, self.members[name].user)
        ]
        if waiting:
            name, assignment = waiting[number % len(waiting)]
            at = self.documents.index(assignment.review.document.primary)
            self.decide_span(name, at, place, "accepted", then_undo=False)
            self.complete(name, at, then_undo=False)

    @has_records
    @rule(name=anyone, number=any_one, then_undo=st.booleans())
    def reopen(self, name, number, then_undo):
        document, record = self.pick(number)
        side = self.side_of(name, document, record)
        event = Event(
            "reopen", name, document.id, record, side=side, withdraws=self.completions(document, side)
        )
        self.act("reopen", event, decisions.reopen, self.members[name], document, then_undo=then_undo)

    def compare_if_both_finished(self, event):
        (document,) = (one for one in self.documents if one.id == event.document)
        review = document.dual_reviews.exclude(tallies__isnull=True).last()
        sides = (
            [one.reviewer.username for one in review.assignments.filter(handed_over=False)] if review else []
        )
        if event.kind != "complete" or desk_of(self.members[event.person], document).dual_review not in (
            None,
            review,
        ):
            return False
        assert all(self.model.is_complete(document.id, side) for side in sides), "compared too early"
        said = [self.model.spans(event.scope, side) for side in sides]
        self.lift_blind(document.id)
        self.model.compared[document.id] = {
            word: [own.get(word) for own in said] for word in words_of(document)
        }
        if review.settled_at:
            self.settle(document.id)
        return True

    def lift_blind(self, primary):
        record = self.records[primary]
        self.model.assigned -= record
        for event in self.model.events:
            if event.side and event.document in record:
                event.side = None
                if event.kind != "note":
                    event.kind, event.withdraws = "history", []

    @precondition(lambda self: self.model.compared)
    @rule(name=anyone, number=any_one)
    def adjudicate(self, name, number):
        compared = sorted(self.model.compared)
        document = self.project.documents.get(id=compared[number % len(compared)])
        choices = ["first"] * len(adjudication.sides_of(self.members[name], document).differences)
        assert self.attempt("adjudicate", adjudication.adjudicate, self.members[name], document, choices)
        self.settle(document.id)

    def settle(self, document):
        """In favour of the first side."""
        for word, (first, second) in self.model.compared.pop(document).items():
            if verdict := first or (second == "rejected" and second):
                self.model.events.append(Event("span", "", document, frozenset(), verdict, word))
        self.complete_by_itself(document)

    def complete_by_itself(self, document_id):
        document, record = self.pick([one.id for one in self.documents].index(document_id))
        spans = self.model.spans(record)
        if spans.keys() & words_of(document):
            self.model.events.append(Event("complete", "", document_id, record))

    @has_records
    @rule(name=anyone, number=any_one)
    def write_note(self, name, number):
        document, record = self.pick(number)
        desk, text = desk_of(self.members[name], document), f"Note {next(self.notes)}"
        side = name if desk.assignment and not desk.awaits_adjudication else None
        assert self.attempt("note", history.add_note, self.members[name], document, text)
        self.model.events.append(Event("note", name, document.id, record, text, side=side))

    # Screening

    def opinion(self, kind, name, is_dual, number, value="", **fields):
        document, record = self.pick(number)
        review = self.reviews[is_dual]
        event = Event(kind, name, document.primary_id, record, value, review=review.id, **fields)
        return event, review, document, self.members[name].user

    @has_records
    @rule(name=anyone, is_dual=any_review, number=any_one, verdict=any_verdict, then_undo=st.booleans())
    def screen(self, name, is_dual, number, verdict, then_undo):
        event, *where = self.opinion("verdict", name, is_dual, number, verdict)
        self.act("verdict", event, opinions.screen, *where, verdict, "Mice", then_undo=then_undo)

    @has_records
    @rule(names=st.permutations(NAMES), number=any_one, second=any_verdict)
    def screen_in_pairs(self, names, number, second):
        for name, verdict in zip(names, ("include", second), strict=False):
            self.screen(name, True, number, verdict, then_undo=False)

    @has_records
    @rule(name=anyone, is_dual=any_review, number=any_one, verdict=any_verdict, then_undo=st.booleans())
    def rule_on(self, name, is_dual, number, verdict, then_undo):
        event, *where = self.opinion("ruling", name, is_dual, number, verdict)
        self.act("ruling", event, opinions.rule, *where, verdict, then_undo=then_undo)

    @has_records
    @rule(name=anyone, is_dual=any_review, number=any_one, then_undo=st.booleans())
    def take_back(self, name, is_dual, number, then_undo):
        event, *where = self.opinion("take back", name, is_dual, number)
        own = {"documents": event.scope, "review": event.review, "person": name}
        said = self.model.in_force(["ruling"], **own) or self.model.in_force(["verdict"], **own)
        event.withdraws = [one for one in said if not one.is_imported] or said
        self.act("take back", event, opinions.take_back, *where, then_undo=then_undo)

    @has_records
    @rule(
        name=anyone,
        is_dual=any_review,
        number=any_one,
        decision=st.sampled_from(["included", "excluded", "not-retrieved", "awaiting"]),
        then_undo=st.booleans(),
    )
    def decide_full_text(self, name, is_dual, number, decision, then_undo):
        passed = list(full_texts.sought(self.reviews[is_dual]).values_list("document", flat=True))
        number = [one.id for one in self.documents].index(passed[number % len(passed)]) if passed else number
        event, *where = self.opinion("full text", name, is_dual, number, decision)
        if decision == "awaiting":
            event.kind = "take back"
            event.withdraws = self.model.in_force(["full text"], event.scope, review=event.review)
        was = self.model.full_text(event.review, event.scope)
        seen = {"was": was, "was_reason": "Rats" * (was == "excluded"), "then_undo": then_undo}
        self.act("full text", event, full_texts.decide, *where, decision, "Rats", **seen)

    @has_records
    @rule(name=st.sampled_from(["Ann", "Bo", "ben"]), is_dual=any_review, number=any_one, keeps=st.booleans())
    def import_verdict(self, name, is_dual, number, keeps):
        verdict = "include" if keeps else "exclude"
        event, review, document, user = self.opinion(
            "verdict", "ada", is_dual, number, verdict, is_imported=True
        )
        note = f'RAYYAN-INCLUSION: {{"{name}"=>"{verdict.capitalize()}d"}}'
        content = table(["picolight_id", "title", "notes"], [document.id, document.title, note])
        source = files.start_importing(review, user, ContentFile(content, name="articles.csv"))
        finish("import-decisions")
        outcome, event.person = source.rows.get().outcome, name
        TALLY[f"imported verdict: {outcome}"] += 1
        if self.model.standing(review.id, event.scope, is_dual) == "open":
            assert outcome == "applied"
        if outcome == "applied":
            self.model.events.append(event)
            self.note_what_is_revealed()

    # Undo

    @has_records
    @rule(name=anyone, back=st.integers(1, 3))
    def undo(self, name, back):
        own = [event for event in self.model.events if event.person == name and event.action]
        if own := [event for event in own[-back:] if Action.objects.filter(id=event.action).exists()]:
            self.undo_event(own[0])

    def undo_event(self, event):
        document, record = self.pick([one.id for one in self.documents].index(event.document))
        member, later = self.members[event.person], self.model.events[self.model.events.index(event) + 1 :]
        if event.review:
            (review,) = (one for one in self.reviews.values() if one.id == event.review)
            is_done = self.attempt(
                "undo", opinions.undo, review, document, member.user, action_id=event.action
            )
            kinds = ["full text"] + ["ruling"] * (event.kind in ("verdict", "ruling"))
            built = self.model.in_force(kinds, record, review=event.review)
        else:
            is_done = self.attempt("undo", decisions.undo, member, document, event.action)
            built = self.model.in_force(["complete"], record, side=event.side)
            built += self.model.in_force(["span"], record, side=event.side, word=event.word)
        if is_done:
            assert not set(built) & set(later), "an undo changed what someone had built on"
            assert event.kind != "history", "an undo reached into a finished dual review"
            self.model.events.remove(event)
            self.note_what_is_revealed()
        return is_done

    def observe(self, event):
        return self.observe_record(event.scope)

    def observe_record(self, record):
        """All that anyone sees of it, apart from the screeners' agreement."""
        documents, seen = [one for one in self.documents if one.id in record], []
        for member in self.members.values():
            desk = desk_of(member, documents[0])
            spans = [(span.key, span.status, span.reviewer) for span in desk.spans]
            seen += [spans, desk.is_complete, desk.is_locked, history.history_of(desk)]
        for review in self.reviews.values():
            screened = load(review, [documents[0].id])[documents[0].id]
            own = screened.candidate
            seen += [own.standing, own.reason, own.full_text, own.full_text_reason, screened.opinions]
        return seen

    # What must hold after every step

    @invariant()
    def all_is_as_the_model_says(self):
        """A check is spared only where neither its tables nor its events have changed since it last held."""
        TALLY["steps"] += 1
        written = {found[1] for sql in self.statements.sql if (found := WRITE.match(sql))}
        events = self.model.events
        changed = set(events).symmetric_difference(self.checked)
        if written & {"corpus", "duplicates", "jobs"} or changed:
            self.check_records()
        if written & {"corpus", "review"} or any(not event.review for event in changed):
            self.check_evidence()
            self.check_sides_and_notes()
        if written & {"corpus", "screening"} or any(event.review for event in changed):
            for is_dual, review in self.reviews.items():
                self.check_screening(review, is_dual)
        self.check_blindness()
        self.checked = set(events)
        self.statements.sql.clear()

    def check_records(self):
        self.look()
        assert not Job.objects.filter(status="failed").values_list("error")
        assert count_listed(self.project) == len(self.records)
        for document in self.documents:
            assert document.primary.abstract or not document.abstract, "an abstract is hidden"

    def check_evidence(self):
        shown = {
            row.reports[0].document.id: {phrase.text.lower() for cell in row.cells for phrase in cell.phrases}
            for row in all_rows(self.project)
        }
        assert shown == {
            primary: {word for word, verdict in self.model.spans(record).items() if verdict == "accepted"}
            for primary, record in self.records.items()
        }
        complete = Completion.objects.filter(document__project=self.project).values_list(
            "document", flat=True
        )
        assert set(complete) == {one.id for one in self.documents if self.model.is_complete(one.id)}

    def check_sides_and_notes(self):
        """On the document where each was made, as its maker and one other see it."""
        by_id = {document.id: document for document in self.documents}
        own = [
            event
            for event in self.model.in_force(["span", "note", "complete"])
            if event.side or event.kind == "note"
        ]
        for name, document_id in sorted({(event.person, event.document) for event in own})[-4:]:
            desk = desk_of(self.members[name], by_id[document_id])
            record, words = self.records[desk.document.primary_id], words_of(desk.document)
            notes = [e.value for e in self.model.in_force(["note"], record) if e.side in (None, name)]
            assert [note.text for note in history.notes_of(desk)] == notes
            if desk.assignment and not desk.awaits_adjudication:
                spans = {word: one for word, one in self.model.spans(record, name).items() if word in words}
                assert {span.text.lower(): span.status for span in desk.spans} == spans
                assert desk.is_complete == self.model.is_complete(desk.document.primary_id, name)
        unsettled = self.in_dual_review()
        for document_id in self.model.assigned | {event.document for event in own if event.side}:
            assert self.records[by_id[document_id].primary_id] & unsettled, "a dual review is gone"

    def check_screening(self, review, is_dual):
        model, loaded = self.model, load(review, list(self.records))
        stored = {one.document_id: (one.standing, one.full_text) for one in review.candidates.all()}
        standings, decided = Counter(), Counter()
        for primary, record in self.records.items():
            standing, full_text = (
                model.standing(review.id, record, is_dual),
                model.full_text(review.id, record),
            )
            assert stored.get(primary, ("open", "")) == (standing, full_text.replace("awaiting", ""))
            said = [(one.name, one.verdict) for one in loaded[primary].current()]
            assert said == [(one.person, one.value) for one in model.opinions(review.id, record)]
            standings[standing] += 1
            decided[full_text] += standing in PASSED
        assert +Counter(progress.counts_of(review)) == standings

        flow, sources = flow_of(review), {one.id: one.source_id for one in self.documents}
        identified = model.identified([set(map(sources.get, record)) for record in self.records.values()])
        assert (flow.identified, flow.duplicates) == (identified, identified - len(self.records))
        assert (flow.not_screened, flow.half_screened, flow.in_conflict, flow.excluded) == tuple(
            standings[one] for one in ("open", "half", "conflict", "exclude")
        )
        assert (
            flow.awaiting_full_text,
            flow.not_retrieved,
            flow.reports_excluded,
            flow.reports_included,
        ) == tuple(decided[one] for one in ("awaiting", "not-retrieved", "excluded", "included"))

    def secrets(self):
        dual = self.reviews[True].id
        halves = [one for one in self.records.values() if self.model.standing(dual, one, True) == "half"]
        blind = [event for event in self.model.in_force(["span", "note"]) if event.side]
        verdicts = [event for record in halves for event in self.model.opinions(dual, record)]
        return blind + [event for event in verdicts if event not in self.model.revealed]

    def check_blindness(self):
        """The routes take turns, and so do the secrets, their records' copies and the people who look."""
        if not (secrets := self.secrets()):
            return
        turn = next(self.turns)
        secret = secrets[turn % len(secrets)]
        others = [name for name in NAMES if name != secret.person]
        name = others[turn // len(secrets) % len(others)]
        (record,) = (sorted(one) for one in self.records.values() if secret.document in one)
        (document,) = (one for one in self.documents if one.id == record[turn // 3 % len(record)])
        ids = {"project_id": self.project.id, "review_id": self.reviews[True].id}
        ids |= {"document_id": document.id, "import_id": document.source_id}
        address = self.readable_routes(**ids)[turn % len(_readable)].format(**ids)
        hidden = [event for event in secrets if event.person != name]
        TALLY["routes read"] += 1
        assert not leaks.leaks(self.people[name], address, lambda: self.change(hidden)), address

    def readable_routes(self, **ids):
        if not _readable:
            statuses = {
                route: leaks.read(self.people["ada"], route.format(**ids))[0] for route in leaks.routes()
            }
            _readable.update(
                {route: status for route, status in statuses.items() if status not in (404, 405)}
            )
        return list(_readable)

    def change(self, secrets):
        """Into other secrets, since it is no secret that someone has been at work."""
        spans = Decision.objects.filter(action__in=[one.action for one in secrets if one.kind == "span"])
        spans.update(end=F("end") - 1, verdict=swapped("accepted", "rejected"))
        Remark.objects.filter(text__in=[one.value for one in secrets if one.kind == "note"]).update(
            text="Else"
        )
        for one in secrets:
            if one.kind == "verdict":
                giver = Q(screener__username=one.person) | Q(imported_name=one.person)
                own = Opinion.objects.filter(
                    giver, action=one.action, candidate__review=one.review, candidate__document=one.document
                )
                own.update(verdict="include" if one.value == "exclude" else "exclude", reason="Else")

    def teardown(self):
        self.statements.__exit__()
        # Or each later run's look for waiting jobs would grow.
        Job.objects.filter(status="waiting").update(status="cancelled")


def swapped(one, other):
    return Case(When(verdict=one, then=Value(other)), default=Value(one))

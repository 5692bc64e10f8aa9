"""Workers answer side by side, so these need PostgreSQL to mean much."""

import random
from collections import Counter
from decimal import Decimal

import pytest
from django.db import connection, transaction

from annotation.pico.campaigns.assessment import start_assessment
from annotation.pico.campaigns.locks import lock_items, lock_worker
from annotation.pico.campaigns.models import PAID, Campaign, Task, Worker
from annotation.pico.crowd.models import Question, Vote
from tests.app.support.crowd import Stranger, always, at_once, truth


@pytest.mark.postgres
def test_answers_undos_and_an_admins_changes_all_at_once_leave_the_books_whole(admin, crowd, worker):
    terms = {"abstracts": 5, "stop_early": True, "votes_per_sentence": 5, "pay_per_answer": "0.01"}
    campaigns = [crowd.open(**terms, budget="0.60") for _ in range(2)]
    crowd.add_gold(4)
    strangers = [Stranger(one, PROLIFIC_PID=f"p{n}").qualify() for n in range(4) for one in campaigns]
    people, questions = crowd.workers(), Question.objects.filter(element__key="population")
    question_ids = list(questions.values_list("id", flat=True))

    def label(chance, stranger):
        seen = []
        for revision in range(1, 10):
            seen += chance.sample(cards := stranger.cards(), min(3, len(cards)))
            reply = chance.choice([truth, truth, always("no"), always("")])
            stranger.answer(chance.sample(seen, min(5, len(seen))), reply, revision)

    def moderate(chance):
        for action in ("pause", "exclude", "restore", "resume"):
            assert crowd.api("post", f"workers/{people[0]['id']}", {"action": action}).status_code == 200
            admin.api("post", f"questions/{chance.choice(question_ids)}/rule", {"ruling": "no"})

    def assess(_):
        for campaign in Campaign.objects.all():
            start_assessment(campaign)
            crowd.work()

    def vote_as_a_member(chance):
        for question in chance.sample(question_ids, 8):
            assert worker.api("post", f"questions/{question}/vote", {"answer": "no"}).status_code == 200

    # The first has two tabs open.
    acts = [lambda chance, one=one: label(chance, one) for one in (strangers[0], *strangers)]
    acts += [moderate, assess, vote_as_a_member]
    at_once(lambda seed: acts[seed](random.Random(seed)), range(len(acts)))

    for question in questions.prefetch_related("votes"):
        slots = sorted(vote.slot for vote in question.votes.all() if vote.counted)
        assert slots == list(range(1, question.slots_filled + 1))
    for campaign in Campaign.objects.all():
        answers = Task.objects.filter(PAID, worker__campaign=campaign).count()
        assert (campaign.paid_answers, campaign.spent) == (answers, answers * Decimal("0.01"))
        assigned = Task.objects.filter(stage="labelling", worker__campaign=campaign).count()
        assert campaign.promised == assigned * Decimal("0.01") <= campaign.budget
        assert campaign.assessment.status == "done"
    answered = Task.objects.filter(PAID, question__isnull=False).values_list("question", "worker__voter")
    assert set(answered) == set(Vote.objects.filter(voter__user=None).values_list("question", "voter"))


@pytest.mark.postgres
def test_a_crowd_at_once_asks_no_more_of_a_sure_sentence(crowd):
    campaign = crowd.open(abstracts=6, votes_per_sentence=9, stop_early=True)
    strangers = [Stranger(campaign).join() for _ in range(9)]
    at_once(lambda stranger: stranger.finish(always("no"), at_a_time=2), strangers)
    counts = Counter(vote["sentence"] for vote in crowd.votes())
    # Four noes from newcomers make a sentence sure.
    assert (len(counts), min(counts.values()) >= 2, max(counts.values()) <= 4) == (36, True, True)


@pytest.mark.postgres
@pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite runs one transaction at a time")
def test_an_answer_waits_for_no_assignment_and_no_other_worker(crowd):
    campaign = crowd.open(abstracts=8)
    Stranger(campaign).join()
    quick = Stranger(campaign).join()
    cards = quick.cards()
    with transaction.atomic():
        slow = Worker.objects.first()
        lock_worker(slow)
        lock_items(slow.campaign)
        (batch,) = at_once(lambda stranger: stranger.answer(cards[:12]), [quick])
    assert (batch["answered"], batch["cards"]) == (12, cards[12:])
    assert len(quick.cards()) == 20

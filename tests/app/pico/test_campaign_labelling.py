import json
import random
import re
from collections import Counter
from datetime import timedelta

import pytest
from django.db import connection
from django.test import Client

from annotation.documents.corpus.models import Document
from annotation.pico.campaigns.models import Campaign, KnownAnswer
from annotation.pico.crowd.models import Question, Vote
from annotation.pico.review.models import Reading
from tests import tiny
from tests.app.support.crowd import Stranger, always, at_once, time_passes, truth


def votes_by_sentence(crowd):
    return Counter(vote["sentence"] for vote in crowd.votes() if vote["status"] == "counted")


@pytest.mark.postgres
def test_an_answer_counts_once_however_it_arrives(crowd):
    stranger = Stranger(crowd.open()).join()
    card = stranger.cards()[:1]
    batches = at_once(lambda same: same.answer(card, always("no")), [stranger] * 4)
    assert [batch["answered"] for batch in batches] == [1] * 4

    undone = stranger.answer(card, always(""), revision=2)
    assert (undone["answered"], crowd.votes()) == (0, [])
    assert card[0]["id"] in undone["order"]
    stranger.answer(card, always("yes"), revision=3)
    stranger.answer(card, always(""), revision=2)
    assert [(vote["vote"], vote["status"]) for vote in crowd.votes()] == [("yes", "counted")]
    assert crowd.api("get").json()["paid_answers"] == Vote.objects.count() == 1


@pytest.mark.postgres
def test_fifty_workers_at_once_give_no_sentence_more_votes_than_asked(admin, crowd):
    campaign = crowd.open(abstracts=8, cap=4)
    strangers = [Stranger(campaign) for _ in range(50)]
    at_once(lambda stranger: stranger.join().finish(at_a_time=2), strangers)
    counts = votes_by_sentence(crowd)
    assert max(counts.values()) == 3
    assert counts.total() == len(crowd.votes()) == crowd.api("get").json()["paid_answers"]
    assert counts.total() >= 3 * 48 - 2 * 3  # The last worker cannot fill one sentence alone.


def test_abandoned_work_returns_to_the_pool_and_a_late_answer_is_paid_but_not_counted(crowd):
    campaign = crowd.open(abstracts=1, votes_per_sentence=1, pay_per_answer="0.10")
    leaver, other = Stranger(campaign).join(), Stranger(campaign).join()
    abandoned = leaver.cards()
    assert "needs no more workers" in Stranger(campaign).visit().text
    assert all(words in other.page() for words in ("Nothing is left", campaign["completion_code"]))

    time_passes()
    assert len(other.finish()) == 6
    leaver.answer(abandoned, always("yes"))
    assert Counter(vote["status"] for vote in crowd.votes()) == {"counted": 6, "late": 6}
    assert [worker["earned"] for worker in crowd.workers()] == ["0.60", "0.60"]
    assert sum(target["minor"] == "1" for target in crowd.targets()) == 2


def test_a_slow_worker_who_keeps_answering_keeps_their_batch(crowd):
    campaign = crowd.open(votes_per_sentence=1)
    slow, other = Stranger(campaign).join(), Stranger(campaign).join()
    for card in slow.cards()[:3]:
        time_passes(minutes=8)
        slow.answer([card])
        assert other.cards() == []


def test_abandoned_batches_cannot_be_saved_up_for_pay(crowd):
    campaign = crowd.open(abstracts=24, votes_per_sentence=1, cap=20)
    hoarder, saved = Stranger(campaign).join(), []
    for _ in range(4):
        saved += hoarder.cards()
        time_passes()
        Stranger(campaign).join().finish()
    assert hoarder.answer(saved)["answered"] == 60


def test_gold_that_is_removed_from_a_batch_costs_no_late_answer(crowd):
    campaign = crowd.open(abstracts=24, votes_per_sentence=1, cap=20)
    offline, saved = Stranger(campaign).join(), []
    for _ in range(2):
        saved += offline.cards()
        time_passes()
        Stranger(campaign).join().finish()
    gold = crowd.add_gold(3)
    real = [card for card in offline.cards() if card["text"] not in gold]
    KnownAnswer.objects.all().delete()
    assert len(offline.answer(real)["cards"]) == 20 - len(real) > 0
    assert (len(saved), offline.answer(saved)["lost"]) == (40, 0)


def test_a_late_answer_counts_if_its_slot_is_free_even_long_after_closing(crowd):
    stranger = Stranger(crowd.open(votes_per_sentence=1)).join()
    cards = stranger.cards()
    time_passes()
    assert stranger.answer(cards[:1])["cards"] == cards[1:]
    crowd.api("post", "state", {"state": "closed"})
    stranger.answer(cards[1:-1])
    stranger.answer(cards[:1], always(""), revision=2)
    time_passes(minutes=60 * 24 * 30)
    assert stranger.answer(cards[-1:])["lost"] == 0
    assert votes_by_sentence(crowd).total() == crowd.workers()[0]["answers"] == 12


def test_a_stale_device_is_told_of_the_answers_that_could_not_be_kept(crowd):
    campaign, ids = crowd.open(), {"PROLIFIC_PID": "p", "SESSION_ID": "s"}
    laptop, phone = Stranger(campaign, **ids).join(), Stranger(campaign, **ids).join()
    cards = phone.cards()
    laptop.answer(cards[:2], always("yes"))
    replies = iter(["yes", "no", "no", "no"])
    batch = phone.answer([*cards[:3], {"id": 10**6}], lambda card: next(replies))
    assert (batch["lost"], batch["answered"]) == (2, 3)
    assert [vote["reply"] for vote in crowd.votes()] == ["yes", "yes", "no"]


def test_answers_outlive_the_cookie_and_bring_it_back(admin, crowd):
    stranger = Stranger(crowd.open()).join()
    key, cards = stranger.browser.get(stranger.home).context["key"], stranger.cards()
    stranger.browser = Client(enforce_csrf_checks=True)

    def deliver(key, card, kind="application/json"):
        answers = [{"task": card["id"], "reply": "no", "revision": 1, "seconds": 2}]
        return stranger.browser.post("/crowd/answers/", json.dumps({"key": key, "answers": answers}), kind)

    for forged in (key[:-2], key.rpartition(":")[0], None, ["é\ud800"], "a:\ud800:b"):
        assert deliver(forged, cards[0]).json() == {"lost": 1}
    assert deliver(key, cards[0], "text/plain").status_code == 400
    assert "Open the link that you were given" in stranger.page()

    assert deliver(key, cards[0]).json() == {"lost": 0}
    assert (len(crowd.votes()), "Labelling" in stranger.page()) == (1, True)
    admin.post("people/erase/", kind="worker", name=crowd.workers()[0]["name"])
    assert deliver(key, cards[1]).json() == {"lost": 1}


def test_undo_survives_a_reload_and_the_last_answer(crowd):
    stranger = Stranger(crowd.open(cap=3)).join()
    first, second, third = stranger.cards()
    for card in (second, first):
        stranger.answer([card])
    behind = stranger.browser.get(stranger.home).context["batch"]["behind"]
    assert behind == [second | {"revision": 1}, first | {"revision": 1}]

    stranger.answer([third])
    undo = dict(re.findall(r'name="(task|revision|seconds)" value="(\d+)"', stranger.page()))
    for _ in range(2):
        stranger.browser.post(stranger.home, undo)
    assert (stranger.cards(), len(crowd.votes())) == ([third | {"revision": 2}], 2)


def test_a_members_undo_reopens_the_sentence_in_a_campaign(project, crowd, worker):
    stranger = Stranger(crowd.open(abstracts=1, votes_per_sentence=1)).join()
    question = worker.api("post", "questions/next", {"element": "population"}).json()
    worker.api("post", f"questions/{question['id']}/vote", {"answer": "yes"})
    crowd.assess()
    assert len(stranger.finish()) == 5
    worker.api("delete", f"questions/{question['id']}/vote")
    time_passes()
    assert [card["text"] for card in stranger.cards()] == [question["sentence"]]


@pytest.mark.skipif(connection.vendor != "sqlite", reason="On PostgreSQL an assignment holds up no answer")
def test_on_sqlite_only_a_worker_who_is_running_out_is_refilled_straight_after_another(crowd, monkeypatch):
    stranger = Stranger(crowd.open(abstracts=8)).join()
    monkeypatch.setattr("annotation.pico.campaigns.assigning.BETWEEN_ASSIGNMENTS", timedelta(hours=1))
    cards = stranger.answer(stranger.cards()[:12])["cards"]
    assert len(cards) == 8
    assert len(stranger.answer(cards[:5])["cards"]) == 20


def test_a_lowered_cap_holds_at_once(crowd):
    stranger = Stranger(crowd.open()).join()
    stranger.answer(stranger.cards()[:2], seconds=1.7e308)
    crowd.api("patch", data={"cap": 3})
    assert len(stranger.finish()) == 1
    assert crowd.workers()[0]["status"] == "finished"


def test_members_and_campaigns_share_a_sentences_slots(project, crowd, worker):
    project.votes_per_sentence = 1
    project.save()
    stranger = Stranger(crowd.open(abstracts=1, votes_per_sentence=1))
    kept = worker.api("post", "questions/next", {"element": "population"}).json()
    assert kept["sentence"] not in [card["text"] for card in stranger.join().cards()]
    worker.api("post", f"questions/{kept['id']}/vote", {"answer": "yes"})
    assert worker.api("post", "questions/next", {"element": "population"}).status_code == 204
    crowd.assess()
    assert crowd.api("get").json()["figures"]["population"]["finished"] == 1


@pytest.mark.postgres
def test_a_crowd_at_once_keeps_to_the_budget_and_the_cap(crowd):
    campaign = crowd.open(abstracts=4, cap=7, pay_per_answer="0.03", budget="0.80")
    crowd.add_gold(3)
    at_once(lambda stranger: stranger.qualify().finish(at_a_time=3), [Stranger(campaign) for _ in range(6)])
    assert crowd.api("get").json()["spent"] == "0.78"
    assert max(worker["answers"] for worker in crowd.workers()) == 7


def test_sure_sentences_stop_early_and_doubtful_ones_get_the_rest(admin, crowd):
    campaign = crowd.open(abstracts=6, votes_per_sentence=8, stop_early=True)
    doubtful = tiny.abstract(0)[2]
    for number in range(8):
        split = ["yes", "no"][number % 2]
        Stranger(campaign).join().finish(
            lambda card, split=split: split if card["text"] == doubtful else truth(card)
        )
        crowd.assess()
    counts = Counter(vote["text"] for vote in crowd.votes())
    assert counts.pop(doubtful) > max(counts.values())
    assert counts.total() < 0.5 * 8 * 35
    clear = [target for target in crowd.targets() if target["text"] != doubtful]
    assert [target["agg"] == "1" for target in clear] == [truth(target) == "yes" for target in clear]
    for page in ("targets/", "models/", f"campaigns/{crowd.id}/"):
        assert "Major and minor depend on" in admin.get(page).text


def test_a_new_model_puts_the_abstracts_that_it_doubts_most_first(admin, crowd, work, request):
    campaign = crowd.open(abstracts=24)
    request.getfixturevalue("starter")
    admin.api("post", "documents/highlight")
    work()
    crowd.assess()
    readings = Reading.objects.filter(element__key="population", document__split="train").order_by("-doubt")
    # Development abstracts score the models, so no model has a say in their order.
    first_held_out = Document.objects.filter(split="dev").first()
    assert 1 > readings[0].doubt > readings[8].doubt >= 0
    offered = {card["before"] + card["text"] + card["after"] for card in Stranger(campaign).join().cards()}
    assert offered <= {reading.document.text for reading in readings[:7]} | {first_held_out.text}
    crowd.draft(at_most=2)
    assert set(Campaign.objects.first().documents.all()) == {reading.document for reading in readings[:2]}


def test_slots_stay_whole_through_any_mix_of_answers_undos_and_exclusions(crowd):
    chance, campaign = random.Random(0), crowd.open(abstracts=1)
    strangers = [Stranger(campaign).join() for _ in range(5)]
    seen = {stranger: [] for stranger in strangers}
    for revision in range(1, 80):
        place = chance.randrange(5)
        stranger, step = strangers[place], chance.random()
        seen[stranger] += stranger.cards()
        if step < 0.15:
            crowd.act_on(place, chance.choice(["exclude", "restore"]))
        elif step < 0.25:
            time_passes()
        elif seen[stranger]:
            reply = always(chance.choice(["yes", "no", "flag", ""]))
            stranger.answer(chance.sample(seen[stranger], min(2, len(seen[stranger]))), reply, revision)
        for question in Question.objects.filter(element__key="population").prefetch_related("votes"):
            slots = sorted(vote.slot for vote in question.votes.all() if vote.counted)
            assert slots == list(range(1, question.slots_filled + 1))
    assert crowd.api("get").json()["paid_answers"] == Vote.objects.count() > 10
    assert not Vote.objects.filter(voter__excluded=True, slot__isnull=False).exists()


def test_bad_requests_change_nothing(crowd):
    campaign = crowd.open()
    stranger, other = Stranger(campaign).join(), Stranger(campaign).join()
    good = {"task": stranger.cards()[0]["id"], "reply": "yes", "revision": 1, "seconds": 2}
    faults = [
        {"reply": "maybe"},
        {"task": 10**30},
        {"task": [1]},
        {"revision": 0},
        {"seconds": "nan"},
        {"seconds": 10**400},
    ]
    bodies = ["", "[]", "[" * 100_000, {"answers": 1}, {"answers": [1]}, {"answers": [good] * 201}]
    bodies += [{"answers": [good], "has": [[1]]}, *({"answers": [good, good | fault]} for fault in faults)]
    for body in bodies:
        assert stranger.browser.post(f"{stranger.home}answers/", body, "application/json").status_code == 400
    as_another = {"worker": "ELSE", "answers": [good]}
    assert (
        stranger.browser.post(f"{stranger.home}answers/", as_another, "application/json").status_code == 403
    )
    other.send(good)
    assert other.browser.get(f"{other.home}similar/{good['task']}/").status_code == 404
    assert crowd.votes() == []


@pytest.mark.parametrize("path", ["", "contested/", "settings/"])
def test_a_campaigns_name_stays_text(admin, crowd, path):
    stranger = Stranger(crowd.open(name="<i>=Who</i>")).join()
    for page in (admin.get(f"campaigns/{crowd.id}/{path}").text, stranger.page()):
        assert "&lt;i&gt;=Who" in page
        assert "<i>" not in page

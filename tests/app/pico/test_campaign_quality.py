import json
from collections import Counter
from itertools import cycle

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from annotation.pico.campaigns.models import KnownAnswer, Worker
from reviewapp.cli import main
from tests import tiny
from tests.app.support.crowd import Stranger, always, table, time_passes, truth


def question_of(project, text):
    questions = project.questions.filter(element__key="population")
    return next(question for question in questions if question.sentence.text == text).id


def test_gold_is_mixed_in_unseen_and_in_balance(admin, project, crowd):
    campaign = crowd.open(abstracts=12)
    gold = [text for number in range(6) for text in tiny.abstract(number)[:4]]  # Three no to each yes.
    for text in gold:
        admin.post("campaigns/known/mark/", question=question_of(project, text), answer=truth({"text": text}))
    cards = Stranger(campaign).join().finish(at_a_time=7)

    checks = Counter(truth(card) for card in cards if card["text"] in gold)
    assert abs(checks["yes"] - checks["no"]) <= 1
    assert 8 <= checks.total() <= 12
    assert len({card["text"] for card in cards}) == len(cards)
    assert {tuple(card) for card in cards} == {("id", "element", "revision", "text", "before", "after")}
    (report,) = crowd.workers()
    assert (report["gold_accuracy"], report["gold_answers"]) == (1, checks.total())
    assert (report["status"], report["answers"]) == ("labelling", len(cards))
    assert len(crowd.votes()) == 48


def test_gold_with_no_abstract_hides_every_abstract(crowd):
    campaign = crowd.open()
    gold, cards = crowd.add_gold(4), Stranger(campaign).join().cards()
    assert any(card["text"] in gold for card in cards)
    assert {tuple(card) for card in cards} == {("id", "element", "revision", "text")}


@pytest.mark.parametrize(("reply", "pairs"), [("no", 8), ("yes", 8), ("unsure", 8), ("no", 2)])
def test_one_answer_to_everything_fails_gold(admin, crowd, reply, pairs):
    campaign = crowd.open(abstracts=12)
    crowd.add_gold(pairs)
    stranger = Stranger(campaign).join()
    assert len(stranger.finish(always(reply), at_a_time=5)) <= 50
    assert all(words in stranger.page() for words in ("Your work is paused", campaign["completion_code"]))
    assert "gold sentences, where guessing scores 50%" in admin.get(f"campaigns/{crowd.id}/").text

    crowd.act_on(0, "resume")
    assert len(stranger.finish()) > 20
    assert crowd.workers()[0]["status"] == "labelling"


@pytest.mark.parametrize(
    ("reply", "terms"),
    [*(("no", {"cap": cap}) for cap in (10, 20, 24)), ("yes", {"cap": 20}), ("no", {"abstracts": 2})],
)
def test_one_answer_to_everything_fails_even_with_a_low_cap(crowd, reply, terms):
    campaign = crowd.open(**{"abstracts": 6} | terms)
    crowd.add_gold(8)
    Stranger(campaign).join().finish(always(reply), at_a_time=4)
    Stranger(campaign).join().finish()
    assert [worker["status"] == "paused" for worker in crowd.workers()] == [True, False]


def test_closing_judges_those_whom_it_cuts_short(crowd):
    stranger = Stranger(crowd.open(abstracts=6)).join()
    gold = crowd.add_gold(8)
    cards = stranger.cards()
    check = next(card for card in cards if card["text"] in gold and truth(card) == "yes")
    stranger.answer([check, *[card for card in cards if card["text"] not in gold][:10]], always("no"))
    assert crowd.workers()[0]["status"] == "labelling"
    crowd.api("post", "state", {"state": "closed"})
    assert {vote["status"] for vote in crowd.votes()} == {"paused"}


def test_a_failed_workers_votes_stay_out_and_their_sentences_are_asked_again(admin, crowd):
    campaign = crowd.open(abstracts=8, votes_per_sentence=1)
    crowd.add_gold(8)
    lazy = Stranger(campaign).join()
    held = lazy.cards()
    lazy.answer(held[:15], always("no"))
    held = lazy.cards()
    lazy.answer(held[:-3], always("no"))
    lazy.answer(held[-3:], always("no"))  # These were on their way.
    assert {(vote["vote"], vote["status"]) for vote in crowd.votes()} == {("", "paused")}
    bad = len(crowd.votes())

    Stranger(campaign).join().finish()
    crowd.act_on(0, "exclude")
    crowd.act_on(0, "restore")
    targets = crowd.targets()
    assert {(truth(one), one["yes"], one["no"]) for one in targets} == {("yes", "1", "0"), ("no", "0", "1")}
    assert len(targets) == 48
    checks = table(crowd.api("get", "export/checks"))
    assert len(checks) + len(crowd.votes()) == crowd.api("get").json()["paid_answers"]
    assert {one["reply"] == one["right_answer"] for one in checks if one["kind"] == "gold"} == {True, False}

    crowd.act_on(0, "resume")
    assert sum(int(one["yes"]) + int(one["no"]) for one in crowd.targets()) == 48 + bad


def test_the_votes_of_a_worker_whom_an_earlier_release_paused_go_at_the_next_assessment(crowd):
    campaign = crowd.open(abstracts=1)
    for decide in (always("no"), truth):
        Stranger(campaign).join().finish(decide)
    Worker.objects.filter(id=crowd.workers()[0]["id"]).update(paused_because="Scored 50% on 8 gold sentences")
    crowd.act_on(1, "pause")
    crowd.assess()
    assert [target["major"] == "1" for target in crowd.targets()].count(True) == 2


def test_nothing_is_sure_on_the_word_of_paused_workers(crowd):
    campaign = crowd.open(stop_early=True, votes_per_sentence=9)
    for place in range(5):
        assert len(Stranger(campaign).join().finish()) == 12
        crowd.act_on(place, "pause")
        crowd.assess()
    assert crowd.api("get").json()["figures"]["population"]["finished"] == 0


def test_gold_is_found_in_abstracts_that_are_imported_later(admin, crowd):
    text = tiny.abstract(0)[0]
    admin.api("post", "known-answers", {"element": "population", "text": text, "is_yes": True})
    cards = Stranger(crowd.open()).join().finish()
    assert (len(cards), text in [card["text"] for card in cards], "before" in cards[0]) == (11, False, True)


def test_a_careful_worker_may_slip_on_the_first_checks(crowd):
    campaign = crowd.open(abstracts=12)
    gold, slips = crowd.add_gold(8), ["yes", "no"]

    def nearly_right(card):
        if card["text"] in gold and truth(card) in slips:
            slips.remove(truth(card))
            return "no" if truth(card) == "yes" else "yes"
        # Or a chance run of noes in the random order could pass for one answer to everything.
        return truth(card) if card["text"] in gold else next(mixed)

    mixed = cycle(["yes", "no"])
    Stranger(campaign).join().finish(nearly_right, at_a_time=5)
    assert (slips, crowd.workers()[0]["status"]) == ([], "labelling")


@pytest.mark.parametrize(
    ("claimed", "has_waited", "status"), [(0.3, True, "paused"), (9, False, "paused"), (9, True, "labelling")]
)
def test_answering_too_fast_pauses_whatever_the_browser_claims(crowd, claimed, has_waited, status):
    stranger = Stranger(crowd.open(abstracts=4, min_seconds=8)).join()
    cards = stranger.cards()
    if has_waited:
        time_passes()
    stranger.answer(cards, seconds=claimed)
    (report,) = crowd.workers()
    assert (report["status"], report["seconds"]) == (status, claimed)
    assert ("seconds an answer" in report["paused_because"]) == (status == "paused")


def test_excluding_a_worker_reopens_their_sentences_and_can_be_undone(admin, crowd):
    campaign = crowd.open(abstracts=1, votes_per_sentence=2, pay_per_answer="0.01")
    spammer = Stranger(campaign, PROLIFIC_PID="spammer").join()
    spammer.finish(always("yes"))
    Stranger(campaign).join().finish()
    latecomer = Stranger(campaign).join()
    assert latecomer.cards() == []
    assert [target["minor"] for target in crowd.targets()] == ["1"] * 6

    assert crowd.act_on(0, "exclude")["status"] == "excluded"
    assert "Aggregate again to apply it" in admin.get("targets/").text
    assert "ended your work" in spammer.page()
    assert len(latecomer.finish()) == 6
    assert {(target["yes"], target["no"]) for target in crowd.targets()} == {("2", "0"), ("0", "2")}
    assert Counter(vote["status"] for vote in crowd.votes()) == {"excluded": 6, "counted": 12}
    assert {(v["vote"], v["reply"]) for v in crowd.votes() if v["status"] == "excluded"} == {("", "yes")}
    assert crowd.api("get", "export/payments").getvalue() == b"spammer,0.06\n"

    crowd.act_on(0, "restore")
    assert {(target["yes"], target["no"]) for target in crowd.targets()} == {("3", "0"), ("1", "2")}


def test_contested_and_flagged_sentences_queue_and_the_ruling_wins(admin, project, crowd):
    campaign = crowd.open(abstracts=1, votes_per_sentence=2)
    unanimous, split, broken, *_ = tiny.abstract(0)
    for odd in ({split: "yes", broken: "flag"}, {}):
        Stranger(campaign).join().finish(lambda card, odd=odd: odd.get(card["text"]) or truth(card))
    queue = crowd.api("get", "contested").json()["results"]
    assert [(q["sentence"], q["yes"], q["no"], q["flags"]) for q in queue] == [
        (broken, 0, 1, 1),
        (split, 1, 1, 0),
    ]

    page = f"campaigns/{crowd.id}/contested/"
    for text, ruling in {unanimous: "no", split: "yes", broken: "broken"}.items():
        shown = admin.post(page, question=question_of(project, text), ruling=ruling).text
    assert "Nothing waits for you" in shown
    targets = {t["text"]: t["agg"] + t["major"] + t["minor"] + t["ruled"] for t in crowd.targets()}
    assert (targets[unanimous], targets[split], broken in targets) == ("0001", "1111", False)

    admin.api("post", f"questions/{question_of(project, split)}/rule", {"ruling": ""})
    assert split in admin.get(page).text


def test_a_ruling_ends_the_asking_and_is_a_target_with_no_votes(admin, project, crowd):
    campaign, ruled = crowd.open(abstracts=1), tiny.abstract(0)[1]
    admin.api("post", f"questions/{question_of(project, ruled)}/rule", {"ruling": "yes"})
    assert [(target["text"], target["agg"]) for target in crowd.targets()] == [(ruled, "1")]
    assert ruled not in [card["text"] for card in Stranger(campaign).join().cards()]


def test_similar_sentences_have_known_answers_and_are_never_a_check(admin, project, crowd):
    kinds = {"gold": "gold", "test": "tested", "example": "shown", "ruled": "ruled"}
    texts = {kind: f"Adults with gout were {word}." for kind, word in kinds.items()}
    titles = ["Adults with gout were asked.", texts["gold"], texts["ruled"], "Nothing alike."]
    admin.upload("".join(["title,abstract\n", *(f"{title},\n" for title in titles)]).encode())
    admin.upload(f"title,abstract\nAgain,{texts['gold']}\n".encode())
    crowd.work()
    stranger = Stranger(crowd.open()).join()
    (card,) = [card for card in stranger.cards() if card["text"] == titles[0]]
    for question in project.questions.filter(element__key="population"):
        admin.api("post", f"questions/{question.id}/rule", {"ruling": "yes"})
    for use in ("gold", "test", "example"):
        admin.api(
            "post", "known-answers", {"element": "population", "text": texts[use], "is_yes": True, "use": use}
        )

    shown = stranger.browser.get(f"{stranger.home}similar/{card['id']}/").context["precedents"]
    assert {precedent.text for precedent in shown} == {texts["example"], texts["ruled"]}


def test_practice_that_becomes_gold_stops_showing_its_answer(admin, crowd):
    stranger = Stranger(crowd.open(lessons=True)).join()
    text = stranger.cards()[0]["text"]
    admin.api("post", "known-answers", {"element": "population", "text": text, "is_yes": True})
    assert text not in json.dumps(stranger.send())


def test_uploaded_gold_is_found_in_the_abstracts_and_a_bad_file_adds_nothing(admin, crowd):
    crowd.open()
    respelt = tiny.abstract(1)[0].upper().replace(".", " .")

    def upload(content):
        return admin.post(
            "campaigns/known/", upload="", file=SimpleUploadedFile("g.csv", content.encode())
        ).text

    assert "g.csv: line 3: the answer &quot;maybe&quot;" in upload("sentence,answer\nOne,yes\nTwo,maybe\n")
    assert not KnownAnswer.objects.exists()
    saved = upload(f"Sentence;Answer\n{respelt};Y\nMade up.;N\n")
    assert "Saved 2 gold for Population. Found in this project&#x27;s abstracts: 1 of 2." in saved

    known = KnownAnswer.objects.first()
    admin.post(f"campaigns/known/{known.id}/", answer="no")
    assert [(target["text"], target["agg"]) for target in crowd.targets()] == [(tiny.abstract(1)[0], "0")]
    assert admin.api("post", f"questions/{known.question_id}/rule", {"ruling": "yes"}).status_code == 409
    admin.post(f"campaigns/known/{known.id}/")
    assert admin.api("post", "snapshots").status_code == 409


def test_the_dashboard_plots_the_campaign_and_its_exports_agree(admin, crowd, tmp_path):
    campaign = crowd.open(abstracts=5, pay_per_answer="0.02", budget="10")
    for decide in (truth, truth, always("no")):
        Stranger(campaign).join().finish(decide)
    crowd.assess()

    # Ten sentences split 2 to 1, among 20 yeses and 70 noes.
    alpha = 1 - 89 * 10 / (20 * 70)
    figures = crowd.api("get").json()["figures"]
    assert figures == {"population": {"sentences": 30, "finished": 30, "alpha": pytest.approx(alpha)}}
    charts = admin.get(f"campaigns/{crowd.id}/").context["charts"]
    assert [chart.lines[0].latest for chart in charts.values()] == pytest.approx([100, 1.8, alpha])
    careful, _, lazy = (worker["reliability"][0] for worker in crowd.workers())
    assert lazy["sensitivity"] < 0.5 < 0.7 < min(careful["sensitivity"], careful["specificity"])
    assert [row["earned"] for row in table(crowd.api("get", "export/workers"))] == ["0.60"] * 3

    (tmp_path / "votes.csv").write_bytes(crowd.api("get", "export/votes").getvalue())
    main(["aggregate", str(tmp_path / "votes.csv"), "--output", str(tmp_path / "targets.csv")])
    from_file = {
        tuple(line.split(",")[:5]) for line in (tmp_path / "targets.csv").read_text().splitlines()[1:]
    }
    assert from_file == {tuple(target.values())[:5] for target in crowd.targets()}

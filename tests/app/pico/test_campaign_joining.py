import pytest

from annotation.pico.campaigns.models import KnownAnswer, Task, Worker
from annotation.pico.crowd.models import Lease, Voter
from tests.app.support.crowd import Stranger, always

PROLIFIC = {"PROLIFIC_PID": "5f" * 12, "STUDY_ID": "6a" * 12, "SESSION_ID": "7b" * 12}
RETURN = "https://app.prolific.com/submissions/complete?cc="


def known_answer(card):
    return "yes" if KnownAnswer.objects.get(text=card["text"]).is_yes else "no"


def test_a_campaign_goes_from_draft_to_closed(crowd):
    stranger = Stranger(crowd.draft(consent="We <b>keep</b> answers."))
    assert "not open yet" in stranger.visit().text
    crowd.api("post", "state", {"state": "open"})
    assert "We &lt;b&gt;keep&lt;/b&gt; answers." in stranger.visit().text
    assert not Worker.objects.exists()
    stranger.join().answer(stranger.cards()[:2])

    crowd.api("post", "state", {"state": "paused"})
    assert "This campaign is paused" in stranger.page()
    crowd.api("post", "state", {"state": "open"})
    assert len(stranger.cards()) == 10

    campaign = crowd.api("post", "state", {"state": "closed"}).json()
    assert all(words in stranger.page() for words in ("has closed", campaign["completion_code"], "2 answers"))
    assert campaign["completion_code"] not in Stranger(campaign).join().visit().text
    assert crowd.api("post", "state", {"state": "open"}).status_code == 409
    assert crowd.api("delete").status_code == 409


def test_a_revoked_link_lets_nobody_in_and_those_who_joined_carry_on(crowd):
    campaign = crowd.open()
    joined = Stranger(campaign).join()
    assert crowd.api("delete", "link").json()["link"] is None
    assert Stranger(campaign).join().visit().status_code == 404
    assert "Labelling" in joined.visit().text
    assert Stranger(crowd.api("post", "link").json()).visit().status_code == 200
    assert Stranger(campaign).visit().status_code == 404


def test_a_prolific_worker_continues_on_another_device_and_is_sent_back_with_the_code(crowd):
    campaign = crowd.open(cap=5, completion_code="DONE1", pay_per_answer="0.015")
    assert campaign["prolific_link"].endswith(
        "?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
    )
    laptop, phone = Stranger(campaign, **PROLIFIC).join(), Stranger(campaign, **PROLIFIC)
    left = laptop.answer(laptop.cards()[:2])["cards"]
    assert "DONE1" not in phone.visit().text
    assert phone.finish() == left
    assert f"{RETURN}DONE1" in phone.page()

    Stranger(campaign).join().finish()
    Stranger(campaign, PROLIFIC_PID="idle").join()
    assert crowd.api("get", "export/payments").getvalue().decode() == f"{'5f' * 12},0.08\n"


def test_another_device_needs_the_session_and_then_needs_no_live_link(crowd):
    campaign = crowd.open()
    Stranger(campaign, **PROLIFIC).join()
    Stranger(campaign, PROLIFIC_PID="bare").join()
    for claim in (
        {**PROLIFIC, "SESSION_ID": "guess"},
        {**PROLIFIC, "SESSION_ID": ""},
        {"PROLIFIC_PID": "bare"},
    ):
        impostor = Stranger(campaign, **claim).join()
        assert "already joined from another browser" in impostor.visit().text
        assert "Open the link that you were given" in impostor.page()
    crowd.api("post", "link")
    assert "Labelling" in Stranger(campaign, **PROLIFIC).visit().text
    assert Stranger(campaign, **PROLIFIC | {"SESSION_ID": "guess"}).visit().status_code == 404


def test_two_prolific_workers_can_share_a_computer(crowd):
    stranger = Stranger(crowd.open(), **PROLIFIC).join()
    stranger.parameters = {"prolific_pid": "other"}
    assert "Before you start" in stranger.visit().text


@pytest.mark.parametrize("claimed", ["{{%PROLIFIC_PID%}}", "=1+1", "a,9.99\nb", "x" * 65])
def test_a_prolific_id_that_is_not_one_is_explained(crowd, claimed):
    assert "lacks your Prolific ID" in Stranger(crowd.open(), PROLIFIC_PID=claimed).join().visit().text
    assert not Worker.objects.exists()


@pytest.mark.parametrize("parameters", [{}, PROLIFIC])
def test_one_person_in_two_campaigns_answers_each_sentence_once(crowd, parameters):
    first, second = Stranger(crowd.open(), **parameters), Stranger(crowd.open(), **parameters)
    second.browser = first.browser
    first.join().answer(first.cards()[:5])
    assert second.join().cards() == []
    assert (Worker.objects.count(), Voter.objects.count()) == (2, 1)


@pytest.mark.parametrize("element", ["population", "intervention", "outcome"])
def test_built_in_practice_explains_each_answer_and_the_test_shows_none(crowd, element):
    stranger = Stranger(crowd.open(lessons=True, elements=[element]))
    instructions = stranger.browser.post(stranger.link, follow=True).text
    assert all(
        example.explanation[:20] in instructions for example in KnownAnswer.objects.filter(use="example")[:1]
    )

    practice = stranger.join().cards()
    assert len(practice) == 6
    assert all(c["lesson"]["answer"] == known_answer(c) and c["lesson"]["explanation"] for c in practice)
    test = stranger.answer(practice, always("no"))["cards"]
    assert sorted(map(known_answer, test)) == ["no"] * 5 + ["yes"] * 5
    assert {key for card in test for key in card} == {"id", "element", "revision", "text"}

    batch = stranger.answer(test, known_answer)
    assert (batch["stage"], batch["answered"], len(batch["cards"])) == ("labelling", 0, 12)
    assert crowd.api("get").json()["paid_answers"] == 0


@pytest.mark.parametrize("reply", ["yes", "no", "unsure"])
def test_one_answer_to_everything_fails_both_tries(crowd, reply):
    stranger = Stranger(crowd.open(lessons=True, screen_out_code="OUT1"), **PROLIFIC).join()
    test = stranger.finish(always(reply))[6:]
    assert len(test) == 20
    assert stranger.answer(test, known_answer, revision=2)["cards"] == []
    assert all(words in stranger.page() for words in ("You scored 50%", f"{RETURN}OUT1"))
    assert crowd.act_on(0, "resume")["status"] == "labelling"
    assert ("has let you in" in stranger.page(), "You passed" in stranger.page()) == (True, False)


def test_a_second_try_can_pass_and_the_first_cannot_answer_it(crowd):
    stranger = Stranger(crowd.open(lessons=True)).join()
    first = stranger.answer(stranger.cards())["cards"]
    stranger.answer(first, always("no"))
    assert "second try" in stranger.page()
    again = stranger.answer(first, always("no"))
    assert (again["stage"], again["answered"], again["lost"]) == ("second-test", 0, 0)
    assert stranger.answer(again["cards"], known_answer)["stage"] == "labelling"
    assert "You passed" in stranger.page()


@pytest.mark.parametrize("terms", [{"votes_per_sentence": 1}, {"pay_per_answer": "0.01", "budget": "0.05"}])
def test_nobody_practises_or_sits_the_test_for_nothing(crowd, terms):
    campaign = crowd.open(lessons=True, pass_mark=0, **terms)
    reading, practising, tested = (Stranger(campaign) for _ in range(3))
    reading.browser.post(reading.link)
    practising.join().cards()
    assert tested.answer(tested.join().cards())["stage"] == "test"
    Stranger(campaign).join().finish()
    for stranger in (reading, practising, tested):
        assert (stranger.cards(), "Nothing is left for you" in stranger.page()) == ([], True)
    assert "needs no more workers" in Stranger(campaign).visit().text


def test_the_preview_shows_every_step_and_stores_nothing(admin, crowd):
    campaign = crowd.draft(lessons=True)
    expected = {
        "consent": "Before you start",
        "instructions": "How to answer",
        "practice": "Sex and age describe",
        "test": "Qualification test",
        "labelling": "Flag as broken",
        "end": campaign["completion_code"],
    }
    for step, words in expected.items():
        assert words in admin.get(f"campaigns/{crowd.id}/preview/{step}/").text
    assert not any(model.objects.exists() for model in (Worker, Task, Lease))
    assert crowd.api("delete").status_code == 204


def test_the_form_takes_some_imports_and_explains_what_cannot_work(admin, project, work):
    for name in "ab":
        admin.upload(f"title,abstract\n{name} one,Text.\n{name} two,Text.\n".encode(), f"{name}.csv")
    work()
    form = admin.get("campaigns/new/").context["form"]
    fields = {field.name: field.value() for field in form if field.value() is not None}
    fields |= {"name": "B", "imports": project.imports.first().id, "at_most": 1}
    assert "A budget needs a pay" in admin.post("campaigns/new/", **fields | {"budget": 5}).text
    same_codes = {"completion_code": "A1", "screen_out_code": "a1"}
    assert "must differ" in admin.post("campaigns/new/", **fields | same_codes).text
    assert "Prepare the sentences" in admin.post("campaigns/new/", **fields).text
    campaign = project.campaigns.get()
    assert "still being prepared" in admin.post(f"campaigns/{campaign.id}/state/", state="open").text
    work()
    assert [document.title for document in campaign.documents.all()] == ["b one"]
    assert campaign.items.count() == 2 * 3


def test_a_pause_gives_no_code_to_someone_who_has_not_passed(crowd):
    stranger = Stranger(crowd.open(lessons=True, completion_code="DONE1")).join()
    crowd.api("post", "state", {"state": "paused"})
    assert "DONE1" not in stranger.page()


def test_a_campaign_takes_only_its_own_projects_things(admin, crowd):
    crowd.draft()
    for wrong in ({"imports": [10**30]}, {"documents": [1.5]}, {"elements": ["cost"]}, {"elements": []}):
        assert (
            admin.api("post", "campaigns", {"name": "A", "elements": ["outcome"], **wrong}).status_code == 400
        )


def test_links_use_the_public_address(crowd, settings):
    settings.PUBLIC_URL = "https://picolight.example.org"
    assert crowd.open()["link"].startswith(f"https://picolight.example.org/crowd/{crowd.id}/join/")

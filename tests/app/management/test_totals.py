"""A large project's stored figures are right after what a person does, and say when they lag."""

import pytest

from annotation.management.overview import totals
from annotation.pico.campaigns import moderation
from annotation.pico.crowd.counting import count_votes, counted_votes
from annotation.pico.review.highlighting import waiting_documents
from annotation.pico.review.models import Decision
from annotation.projects.models import Totals
from tests.app.support.crowd import Stranger, always
from tests.app.support.growing import Growing

STOPPED = "Highlighting has stopped"


@pytest.fixture
def growing(admin, work, monkeypatch):
    return Growing(admin, work, monkeypatch)


def shown(admin):
    overview = admin.get().context["overview"]
    names = ("documents", "questions", "questions_done", "votes", "highlighted", "reviewed")
    return [getattr(overview, name) for name in names]


def true(project):
    project.refresh_from_db()
    listed = project.documents.listed()
    asked = project.questions.filter(sentence__document__in=listed)
    return [
        listed.count(),
        asked.count(),
        asked.filter(slots_filled__gte=project.votes_per_sentence).count(),
        counted_votes(project).count(),
        listed.count() - waiting_documents(project).count(),
        listed.filter(id__in=Decision.objects.values("document")).count(),
    ]


def vote(person):
    question = person.api("post", "questions/next").json()["id"]
    assert person.api("post", f"questions/{question}/vote", {"answer": "yes"}).status_code == 200


def test_votes_and_decisions_show_at_once_without_a_new_count(growing, admin, reviewer, worker, project):
    first, second = growing.grow(2)
    growing.decide(first, "outcome", first.text[:4])
    growing.count_later()
    before, counted_at = shown(admin), Totals.objects.get().counted_at
    for person in (admin, reviewer, worker):
        vote(person)
    for document in (first, second, second):
        growing.decide(document, "population", document.text[:4])
    assert shown(admin) == true(project)
    assert [now - then for now, then in zip(shown(admin), before, strict=True)] == [0, 0, 1, 3, 0, 1]
    assert count_votes(project) == counted_votes(project).count()
    assert Totals.objects.get().counted_at == counted_at


def test_a_setting_an_exclusion_and_a_merge_show_at_once(growing, admin, crowd, project):
    first, second = growing.grow(2, voted_on=())
    Stranger(crowd.open()).join().finish()
    growing.count_later()
    for change in (
        lambda: admin.script.patch(
            f"/api/v1/projects/{project.id}/", {"votes_per_sentence": 1}, format="json"
        ),
        lambda: crowd.act_on(0, "exclude"),
        lambda: admin.post(f"duplicates/by-hand/?first={first.id}&second={second.id}"),
    ):
        before = true(project)
        change()
        assert count_votes(project) == counted_votes(project).count()
        assert shown(admin) == true(project) != before


def test_a_jobs_work_shows_at_the_next_count_and_the_page_waits_for_it(growing, admin, project):
    growing.grow(2)
    growing.count_later()
    questions = shown(admin)[1]
    growing.grow(1)
    page = admin.get().text
    assert "last counted in full" in page
    assert "hx-trigger" in page
    assert shown(admin)[:2] == [3, questions]
    growing.count_later()
    assert shown(admin) == true(project)
    assert "hx-trigger" not in admin.get().text


def test_a_quiet_project_is_counted_once_an_hour_which_finds_a_vote_taken_back(
    growing, admin, crowd, project
):
    growing.grow(1, voted_on=())
    worker = Stranger(crowd.open()).join()
    card = worker.cards()[:1]
    worker.answer(card)
    growing.count_later()
    worker.answer(card, always(""), revision=2)
    growing.count_later()
    assert shown(admin)[3] == 1
    growing.count_later(minutes=60)
    assert shown(admin)[3] == 0


def test_a_small_project_stores_no_totals_and_claims_no_lag(growing, admin, project, monkeypatch):
    growing.grow(2)
    growing.count_later()
    monkeypatch.setattr(totals, "LARGEST_COUNTED_LIVE", 2)
    growing.count_later()
    assert "last counted" not in admin.get().text
    assert shown(admin) == true(project)
    assert not Totals.objects.exists()


def test_cancelled_highlighting_is_noticed_wherever_the_gap_is(growing, admin, project):
    first, last = growing.bring(2)
    growing.suggest(last)
    admin.post(f"jobs/{project.jobs.first().id}/cancel/")
    for _ in range(2):
        assert all(STOPPED in admin.get(path).text for path in ("review/", ""))
        growing.count_later()
    growing.suggest(first)
    growing.count_later(minutes=60)
    assert not any(STOPPED in admin.get(path).text for path in ("review/", ""))


def test_a_large_campaigns_dashboard_agrees_with_its_rows(growing, admin, crowd, project):
    growing.grow(2, voted_on=())
    opened = crowd.open(votes_per_sentence=2)
    campaign = project.campaigns.get()
    for reply in ("yes", "no"):
        worker = Stranger(opened).join()
        cards = sorted(worker.cards(), key=lambda card: card["text"])
        worker.answer(cards[:3], always(reply))
        worker.answer(cards[3:4], always("flag"))
    crowd.assess()
    page = admin.get(f"campaigns/{crowd.id}/").context
    assert page["counted_at"]
    assert (page["finished"], page["sentences"]) == (4, campaign.items.count())
    for left in (4, 3, 2, 1):
        queue = moderation.contested_items(campaign)
        assert admin.get(f"campaigns/{crowd.id}/").context["contested"] == queue.count() == left
        admin.post(f"campaigns/{crowd.id}/contested/", question=queue.first().question_id, ruling="yes")

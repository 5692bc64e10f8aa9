"""What goes into a stored installation: a little of everything, put in as its people would."""

from datetime import date

from django.core.files.uploadedfile import SimpleUploadedFile

from annotation.findings.concepts.mentions import link_where_due
from annotation.projects.services import create_project
from annotation.reviews.living.services import search_where_due
from annotation.reviews.screening.models import Embedding
from reviewapp.accounts.models import User
from reviewapp.accounts.services import create_token
from reviewapp.celery import app as celery
from reviewapp.jobs.models import Job
from tests import tiny, vocabulary
from tests.app.conftest import Person
from tests.app.support.archiving import Archivist
from tests.app.support.crowd import Crowd, Stranger
from tests.app.support.history import History
from tests.app.support.reporting import Team
from tests.app.support.workspaces import mark
from tests.pubmed import Article

PASSWORD = "made-up-password"


def work():
    celery.loader.import_default_modules()
    while job := Job.objects.filter(status="waiting").last():
        celery.tasks[job.task](job.id)


def fill(pubmed):
    """Returns what a test needs to get in and to check what it finds, and a second project's archive."""
    project = create_project(User.objects.create_superuser("admin", password=PASSWORD), name="Stored trials")
    admin, colleagues = Person(User.objects.get(), project), []
    for name in ("Zoë", "sam"):
        project.memberships.create(user=(user := User.objects.create_user(name)), role="reviewer")
        colleagues.append(Person(user, project))

    def post(path, given=None):
        reply = admin.api("post", path, given)
        assert reply.status_code < 300, (path, reply.json())
        work()

    admin.upload(tiny.corpus(), "votes.jsonl")
    work()
    post("snapshots")
    post("models", {"scheme": "agg", "backbone": "backbone", "epochs": 12, "seed": 0})
    post("models/1/promote")
    post("members/invite", {"role": "reviewer"})
    post("exports/docbin")
    admin.post("vocabulary/", file=SimpleUploadedFile("terms.tsv", vocabulary.TABLE))
    History(0, admin, colleagues, work).live(more=0)
    pubmed.articles[1] = Article(1, date(2020, 1, 1), "Honey for asthma", "We gave honey (NCT00000001).")
    post("saved-searches", {"query": "asthma", "schedule": "monthly"})
    campaign = Crowd(admin, work).open(name="Still open", votes_per_sentence=9, pay_per_answer="0.0125")
    stranger = Stranger(campaign).join()
    stranger.answer(stranger.cards()[:2])
    for start_what_is_due in (search_where_due, link_where_due):
        start_what_is_due()
        work()
    # Or whoever started this installation would have it ask the real PubMed.
    assert admin.api("patch", "saved-searches/1", {"is_paused": True}).json()["is_paused"]
    archive = Archivist(admin, work).archive(_project_with_copies(admin.user, colleagues[1].user))
    assert not Job.objects.filter(status="failed"), Job.objects.filter(status="failed").values("log")
    # For a column of bytes. The real embedder would come from the hub.
    Embedding.objects.create(document=project.documents.first(), encoder="made-up", vector=bytes(range(256)))
    Job.objects.update(worker="")  # It names this machine.

    known = {
        "password": PASSWORD,
        "token": create_token(admin.user, "stored"),
        "project": project.id,
        "campaign": campaign["id"],
        "cookies": {name: cookie.value for name, cookie in stranger.browser.cookies.items()},
        "cards": [card["text"] for card in stranger.cards()],
        "replies": {path: admin.api("get", path).json() for path in _paths(campaign)},
    }
    return known, archive


def _project_with_copies(owner, colleague):
    """Decisions of every stage, on records that were merged before and after them."""
    project = create_project(owner, name="Stored copies")
    project.memberships.create(user=colleague, role="reviewer")
    admin, sam = Person(owner, project), Person(colleague, project)
    single, dual = Team(admin, name="Single"), Team(admin, name="Dual", is_dual=True)

    def merge(one, other):
        ends = {"first": single.id_of(one), "second": single.id_of(other)}
        assert admin.api("post", "duplicates", ends).status_code == 201

    single.add_titles("Zinc", "Zink", "Honey", "Honig", "Garlic", "Steam", "Tea", "Rest", database="PubMed")
    single.screen("Zinc", "include")
    dual.screen("Zink", "include")
    dual.screen("Zink", "exclude", "Mice", sam)
    mark(sam, project.documents.get(title="Zink"), "Zink")
    merge("Zinc", "Zink")

    for title in ("Honey", "Honig"):
        single.screen(title, "include")
    merge("Honey", "Honig")
    single.screen("Honey", "exclude", "A change of mind")

    single.screen("Garlic", "maybe", person=sam)
    single.decide("Garlic", "excluded", reason="Rats")
    single.import_decisions(b"title,screening decision,full text decision\nSteam,yes,yes\nTea,no,")

    admin.api("post", f"documents/{single.id_of('Rest')}/notes", {"text": "No abstract yet"})
    single.add(["title", "abstract"], ["Rest in bed", "Adults rested."], database="Embase")
    merge("Rest", "Rest in bed")
    work()
    return admin


def _paths(campaign):
    return [
        *("members", "elements", "imports", "documents", "snapshots", "snapshots/1/targets", "models"),
        *("known-answers", "studies", "duplicates", "saved-searches", "reviews", "reviews/1/records"),
        *("vocabulary/standing", "campaigns/1/workers", f"campaigns/{campaign['id']}/workers"),
    ]

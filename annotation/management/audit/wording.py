"""Each route's action in plain words. A route that is missing here is still logged, under its name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from annotation.management.audit import subjects as on
from annotation.pico.campaigns.models import State
from annotation.pico.crowd.models import Ruling
from annotation.projects.models import Role


@dataclass(frozen=True)
class Action:
    # It may quote the path's parts, as in {number}.
    words: str
    subject: on.Subject | None = None
    # Other words for a request that had this field, or this field=value. The first that fits is used.
    cases: Mapping[str, str] = field(default_factory=dict)
    # The request's field that names what it made. Nothing else of a request is ever stored.
    named_by: str = ""
    # It is logged although it changes nothing.
    gives_away: bool = False
    makes_project: bool = False

    def worded(self, path: Mapping[str, Any], given: Mapping[str, Any]) -> str:
        for case, words in self.cases.items():
            name, _, value = case.partition("=")
            if name in given and value in ("", str(given[name])):
                return words
        return self.words.format(**path)


def _download(what: str, subject: on.Subject | None = None) -> Action:
    return Action(f"Downloaded {what}", subject, gives_away=True)


_ROLE_CHANGES = {f"role={role}": f"Gave the {role} role to a member" for role in Role.values}
_REMOVAL, _REVOKING = "Removed a member", "Revoked a campaign's link"
_FORGETTING = "Removed a known answer"

# Route names, each with a method where that matters. A page and its API route share their words.
_ACTIONS = {
    "create-project project-list": Action("Made a project", named_by="name", makes_project=True),
    "create-demo": Action("Made a demo project", makes_project=True),
    "settings project-detail sensitivity": Action("Changed the project's settings", on.PROJECT),
    "add-element elements-list": Action("Added an element", named_by="name"),
    "element elements-detail": Action("Changed an element", on.ELEMENT),
    "delete-element elements-detail:delete": Action("Deleted an element", on.ELEMENT),
    "delete-project project-detail:delete": Action("Deleted a project", on.PROJECT),
    "cancel-job jobs-cancel": Action("Cancelled a job", on.JOB),
    # People.
    "people members-invite": Action(
        "Made an invitation", cases={f"role={role}": f"Invited someone as {role}" for role in Role.values}
    ),
    "revoke-invitation": Action("Revoked an invitation"),
    "change-member": Action("Changed a member", on.MEMBER, {"remove": _REMOVAL, **_ROLE_CHANGES}),
    "members-detail": Action("Changed a member", on.MEMBER, _ROLE_CHANGES),
    "members-detail:delete": Action(_REMOVAL, on.MEMBER),
    "erase-person erasures-list": Action("Erased the personal data of the person now called"),
    "erase-account accounts-erase": Action("Erased the account now called", on.ACCOUNT),
    "reset-link": Action("Made a link to reset a password", on.ACCOUNT, gives_away=True),
    "unlock-account": Action("Unlocked an account", on.ACCOUNT),
    "deactivate-account": Action("Deactivated an account", on.ACCOUNT),
    "reactivate-account": Action("Reactivated an account", on.ACCOUNT),
    "account": Action("Made an API token"),
    "revoke-token": Action("Revoked an API token"),
    # Records.
    "imports imports-list": Action("Imported a file", named_by="file"),
    "add-uploads": Action("Uploaded files to import"),
    "uploads": Action("Imported the uploaded files"),
    "map-columns": Action("Chose the meanings of an upload's columns"),
    "discard-upload": Action("Discarded an upload"),
    "paste imports-paste": Action("Imported pasted text"),
    "import imports-database": Action("Named the database of an import", on.IMPORT),
    "import-elements imports-elements": Action("Said which elements an import's votes are on", on.IMPORT),
    "undo-import import-undo": Action("Undid an import", on.IMPORT),
    "saved-searches": Action("Searched PubMed, or saved a search", cases={"pmids": "Fetched from PubMed"}),
    "saved-searches-list": Action("Saved a PubMed search", named_by="name"),
    "pubmed-fetches-list pubmed-fetch pubmed-fetches-again": Action("Fetched from PubMed"),
    "saved-search saved-searches-detail": Action("Changed a saved search", on.SAVED_SEARCH),
    "run-search saved-searches-run": Action("Ran a saved search", on.SAVED_SEARCH),
    "pause-search": Action("Paused a saved search", on.SAVED_SEARCH, {"resume": "Resumed a saved search"}),
    "delete-search saved-searches-detail:delete": Action("Deleted a saved search", on.SAVED_SEARCH),
    "vocabulary vocabulary-list": Action("Loaded a vocabulary", named_by="file"),
    "load-mesh vocabulary-mesh": Action("Loaded MeSH"),
    "remove-vocabulary vocabulary-remove": Action("Removed the vocabulary"),
    # Campaigns.
    "create-campaign campaigns-list": Action("Made a campaign", named_by="name"),
    "campaign-settings campaigns-detail": Action("Changed a campaign's settings", on.CAMPAIGN),
    "delete-campaign campaigns-detail:delete": Action("Deleted a campaign", on.CAMPAIGN),
    "campaign-state campaigns-state": Action(
        "Changed a campaign's state",
        on.CAMPAIGN,
        {
            f"state={State.OPEN}": "Opened a campaign",
            f"state={State.PAUSED}": "Paused a campaign",
            f"state={State.CLOSED}": "Closed a campaign",
        },
    ),
    "campaign-link": Action("Replaced a campaign's link", on.CAMPAIGN, {"revoke": _REVOKING}),
    "campaigns-link": Action("Replaced a campaign's link", on.CAMPAIGN),
    "campaigns-link:delete": Action(_REVOKING, on.CAMPAIGN),
    "change-worker campaigns-worker": Action(
        "Changed a worker",
        on.WORKER,
        {
            "action=pause": "Paused a worker",
            "action=resume": "Let a worker carry on",
            "action=exclude": "Excluded a worker",
            "action=restore": "Undid a worker's exclusion",
        },
    ),
    "contested questions-rule": Action(
        "Took back a ruling",
        on.QUESTION,
        {f"ruling={ruling}": f"Ruled “{ruling}” on a sentence" for ruling in Ruling.values},
    ),
    "known": Action("Added a known answer", cases={"upload": "Uploaded known answers"}),
    "mark-known known-answers-list": Action("Added a known answer"),
    "known-answers-upload": Action("Uploaded known answers", named_by="file"),
    "change-known": Action(_FORGETTING, on.KNOWN_ANSWER, {"answer": "Corrected a known answer"}),
    "known-answers-detail": Action(_FORGETTING, on.KNOWN_ANSWER),
    "export-campaign:get export-campaign campaigns-export:get": _download(
        "a campaign's {sheet}", on.CAMPAIGN
    ),
    "release-budget campaigns-release": Action("Released the pay set aside for absent workers", on.CAMPAIGN),
    "payouts campaigns-payouts": Action(
        "Recorded a payout", on.CAMPAIGN, dict.fromkeys(["withheld=on", "withheld=True"], "Withheld pay")
    ),
    "payout campaigns-payout": Action("Took back a payout", on.CAMPAIGN),
    "payout-sheet:get payout-sheet campaigns-payout-sheet:get": _download("a payout's sheet", on.CAMPAIGN),
    # Targets and models.
    "targets snapshots-list": Action("Aggregated the votes"),
    "export-targets:get export-targets snapshots-export:get": _download("the targets of snapshot {number}"),
    "models models-list": Action("Started training a model"),
    "model models-promote": Action("Made model {number} live"),
    "starter models-promote-starter": Action("Made the starter model live"),
    "live-models models-live": Action(
        "Chose an element's live model",
        cases=dict.fromkeys(["version=none", "version=None"], "Turned off an element's model"),
        named_by="element",
    ),
    "compare": Action("Had two models read abstracts to compare"),
    "download-model:get download-model models-download:get": _download("model {number}"),
    "resume-highlighting documents-highlight": Action("Started highlighting"),
    # Reviewing and screening.
    "assign dual-review-list": Action("Assigned abstracts for dual review"),
    "hand-over dual-review-hand-over": Action("Handed over a reviewer's abstracts"),
    "create-review reviews-list": Action("Made a review", named_by="name"),
    "review-settings reviews-detail": Action("Changed a review's settings", on.REVIEW),
    "delete-review reviews-detail:delete": Action("Deleted a review", on.REVIEW),
    "review-files reports-decision-files": Action("Imported decisions into a review", on.REVIEW),
    "undo-decision-file reports-undo-file": Action("Undid a file of decisions", on.DECISION_FILE),
    # Archives.
    "archive archives-list": Action("Made an archive"),
    "download-archive:get download-archive archives-download:get": Action(
        "Downloaded the archive",
        cases={"unblind=true": "Downloaded the archive, and chose to see any blind work in it"},
        gives_away=True,
    ),
    "delete-archive archives-detail": Action("Deleted the archive"),
    "hand-over-work contributors-hand-over": Action("Handed an archived person's work to an account"),
    "restore-project restorations-list": Action("Started restoring an archive", named_by="file"),
    "cancel-restoring restorations-cancel": Action("Cancelled restoring an archive"),
}
ACTIONS = {route: action for routes, action in _ACTIONS.items() for route in routes.split()}
# One's own business, and requests that only look.
NOT_LOGGED = {"sign-out", "password", "address", "imports-preview", "api-schema"}


def action_for(route: str, method: str) -> Action | None:
    method = method.lower()
    return ACTIONS.get(f"{route}:{method}") or (None if method == "get" else ACTIONS.get(route))

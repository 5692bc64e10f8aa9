"""Chromium on one Picolight, since a start takes longer than a test. Each test makes its own project."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from benchmarks._installation import Installation, find_chromium, throwaway_database

THROW_ON_VIOLATION = """
addEventListener("securitypolicyviolation", ({ violatedDirective, blockedURI, documentURI }) => {
  throw new Error(`${documentURI} broke ${violatedDirective} with ${blockedURI}`);
});
"""


@pytest.fixture(scope="session")
def app(tmp_path_factory, backbone, qa_folder):
    folder = tmp_path_factory.mktemp("site")
    # The embedded broker, since other tests' installations may use the environment's meanwhile.
    variables = {"PICOLIGHT_BACKBONE": backbone, "PICOLIGHT_QA_MODEL": qa_folder, "CELERY_BROKER_URL": ""}
    with throwaway_database() as url, Installation(folder, DATABASE_URL=url, **variables) as app:
        app.create_admin()
        yield app


@pytest.fixture
def project(app):
    """Its path, in the API and in the pages."""
    return f"projects/{app.api('POST', 'projects', json={'name': 'Colds'})['id']}"


@pytest.fixture
def imported(app, project):
    def imported(content, **fields):
        source = app.api("POST", f"{project}/imports", files={"file": ("search.csv", content)}, data=fields)
        app.finished(f"{project}/imports/{source['id']}")

    return imported


@pytest.fixture(scope="session")
def chromium():
    # The shell shows the same pages, and builds no browser window around each.
    program = shutil.which("chromium-headless-shell") or find_chromium()
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def new_page(app, chromium):
    """Opens a page as a new person. Afterwards, none may have met a script error, broken the content
    security policy or left the host.
    """
    faults = []

    def new_page(**options):
        context = chromium.new_context(**options)
        context.add_init_script(THROW_ON_VIOLATION)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(app.url) or faults.append(request.url))
        return page

    yield new_page
    # Closing a context can fail the requests under way, which is no fault of the page.
    seen = list(faults)
    for context in chromium.contexts:
        context.close()
    assert seen == []

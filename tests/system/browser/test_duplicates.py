import pytest
from playwright.sync_api import expect

from tests.app.support.citations import DOUBTFUL_COPY, OTHER, PAPER, as_csv
from tests.system.pages import follow, press, sign_in

pytestmark = pytest.mark.browser


def test_the_queue_works_by_keyboard(app, project, imported, new_page):
    records = [PAPER, DOUBTFUL_COPY, OTHER, OTHER | {"title": "Honey for day cough in children", "pages": 7}]
    imported(as_csv(records))
    page = sign_in(new_page(), app)
    page.goto(f"{app.url}/{project}/duplicates/")
    expect(page.locator("mark", has_text="working")).to_be_visible()

    for key, then in [
        ("s", "Pair 2 of 2"),
        ("m", "Merged: Honey"),
        ("u", "Pair 2 of 2"),
        ("k", "Pair 1 of 1"),
    ]:
        with page.expect_navigation():
            page.keyboard.press(key)
        expect(page.get_by_text(then)).to_be_visible()
    follow(page, "Kept apart 1")
    press(page, "Ask again")
    expect(page.get_by_role("link", name="To check 2")).to_be_visible()

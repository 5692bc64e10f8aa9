"""Teaching an element by pointer and by keyboard, through real job workers."""

import pytest
from playwright.sync_api import expect

from tests import tiny
from tests.system.pages import follow, press, sign_in

pytestmark = pytest.mark.browser


def marked(page):
    return page.locator(".words label:has(:checked)").all_inner_texts()


def test_words_are_marked_by_dragging_and_by_keys(app, project, imported, new_page):
    imported(tiny.corpus(9, elements=()))
    page = sign_in(new_page(), app)
    page.goto(f"{app.url}/{project}/teach/")
    page.get_by_label("Name").fill("Drug")
    page.get_by_label("The yes/no question").fill("Is a drug named?")
    page.get_by_label("The question that the marked words answer").fill("we saw")
    press(page, "See first guesses")
    follow(page, "Next: show it")

    words = page.locator(".words label")
    page.wait_for_load_state()
    texts = words.all_inner_texts()
    page.keyboard.press("c")
    words.nth(1).hover()
    page.mouse.down()
    words.nth(3).hover()
    page.mouse.up()
    words.nth(2).click()
    assert marked(page) == [texts[1], texts[3]]
    for key in ("c", "Shift+ArrowLeft", "ArrowLeft", "Space"):
        page.keyboard.press(key)
    assert marked(page) == texts[:3]
    page.keyboard.press("y")
    expect(page.get_by_text("1 of 10 examples")).to_be_visible()
    page.wait_for_load_state()
    page.keyboard.press("u")
    expect(page.get_by_text("0 of 10 examples")).to_be_visible()
    assert words.all_inner_texts() == texts

    page.goto(f"{app.url}/{project}/review/{app.api('GET', f'{project}/documents')['results'][0]['id']}/")
    press(page, "Accept and complete Drug")
    expect(page.get_by_role("button", name="Reopen")).to_be_visible()
    assert app.api("GET", f"{project}/documents")["results"][0]["complete"] == ["drug"]

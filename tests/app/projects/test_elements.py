import pytest

from tests import tiny


@pytest.mark.parametrize("name", ["OUTCOME", "outcome.", "\u200b"])
def test_a_name_must_be_visible_and_its_own(admin, project, name):
    fields = {"name": name, "question": "Is it?"}
    assert admin.api("post", "elements", fields).status_code == 409
    assert admin.api("patch", f"elements/{project.elements.first().id}", fields).status_code == 409


def test_an_element_may_change_the_case_of_its_own_name(admin, project):
    reply = admin.api("patch", f"elements/{project.elements.first().id}", {"name": "POPULATION"})
    assert (reply.json()["key"], reply.json()["name"]) == ("population", "POPULATION")


def test_a_new_element_always_gets_its_questions(admin, project, work):
    admin.upload(tiny.corpus(1))
    work()
    admin.api("post", "elements", {"name": "Harm", "question": "Is it?"})
    assert admin.api("post", f"jobs/{project.jobs.first().id}/cancel").status_code == 409
    work()
    assert project.questions.filter(element__key="harm").count() == 6

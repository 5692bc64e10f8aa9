from tests import tiny


def sentence_with(*answers):
    text = f"Voted {answers}."
    votes = {"outcome": {f"w{number}": answer for number, answer in enumerate(answers)}}
    return {"text": text, "sentences": [{"start": 0, "end": len(text), "votes": votes}]}


def test_a_snapshot_counts_each_scheme_and_lists_the_disputes(admin, work):
    by_sentence = [(1, 1, 1), (0, 0, 0), (1, 0, 0), (1, 1, 0), (1, None, None), (None, None, None)]
    by_sentence += [(0, 0, 0, *[None] * unsure) for unsure in range(1, 5)]
    admin.upload(tiny.as_lines(sentence_with(*answers) for answers in by_sentence))
    work()
    admin.post("targets/")
    work()

    snapshot = admin.api("get", "snapshots/1").json()
    assert snapshot["votes"] == 18 + 22
    assert snapshot["counts"]["outcome"] == {"sentences": 9, "agg": 3, "major": 3, "minor": 4, "disputed": 1}
    disputed = admin.api("get", "snapshots/1/targets", {"disputed": "true"}).json()["results"]
    assert [(target["sentence"], target["yes"], target["no"]) for target in disputed] == [
        ("Voted (1, 0, 0).", 1, 2)
    ]
    assert "Voted (1, 0, 0)." in admin.get("targets/").text
    assert "Voted (1, 0, 0)." not in admin.get("targets/", element="population").text


def test_later_votes_leave_a_snapshot_as_it_was(admin, aggregated, work):
    before = admin.api("get", "snapshots/1/targets").json()
    admin.upload(tiny.corpus(1, start=50))
    work()
    assert "54 votes have come in since" in admin.get("targets/").text
    admin.post("targets/")
    work()
    assert admin.api("get", "snapshots/1/targets").json() == before
    assert admin.api("get", "snapshots/2/targets").json()["count"] == before["count"] + 18


def test_pressing_aggregate_twice_makes_one_snapshot(admin, project, work):
    admin.upload(tiny.corpus(1))
    work()
    admin.post("targets/")
    admin.post("targets/")
    assert project.snapshots.count() == 1


def test_aggregating_no_votes_says_what_to_do(admin):
    assert "no votes to aggregate yet" in admin.post("targets/").text

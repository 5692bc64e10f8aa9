import csv
import io

from django.core.files.uploadedfile import SimpleUploadedFile

from annotation.reviews.reporting import tasks
from annotation.reviews.screening.standings import update_standings
from reviewapp.jobs.models import Job
from tests.app.support.reporting import Team, finish, table

LONG = "Zinc lozenges against placebo for the common cold in adults"


def rayyan(**votes):
    return "RAYYAN-INCLUSION: {" + ", ".join(f'"{name}"=>"{word}"' for name, word in votes.items()) + "}"


def outcomes(rows):
    return [outcome for outcome, _ in rows]


def test_every_row_is_accounted_for_and_nothing_is_overwritten(admin, reviewer):
    team = Team(admin)
    team.add_titles("New", "Rats", "Same", "Other", "Split", "Blank", "Twice")
    team.screen("Same", "maybe", person=reviewer)
    team.screen("Other", "include", person=reviewer)
    data = table(
        ["key", "title", "notes"],
        ["r-1", "NEW.", rayyan(Ann="Included", Bo="Included")],
        ["r-2", "Rats", rayyan(Ann="Excluded") + " | RAYYAN-EXCLUSION-REASONS: wrong population"],
        ["r-3", "Same", rayyan(Ann="Included")],
        ["r-4", "Other", rayyan(Ann="Excluded")],
        ["r-5", "Split", rayyan(Ann="Included", Bo="Excluded")],
        ["r-6", "Blank", ""],
        ["r-7", "Absent", rayyan(Ann="Included")],
        ["r-8", "Twice", rayyan(Ann="Included")],
        ["r-9", "Twice", rayyan(Ann="Excluded")],
    )
    rows = team.import_decisions(data)
    assert outcomes(rows) == [
        *("applied", "applied", "unchanged", "clashing", "applied", "undecided", "unmatched"),
        *("undecided", "undecided"),
    ]
    assert "disagreed" in rows[4][1]
    assert "line 10" in rows[7][1]
    expected = {"New": "include", "Rats": "exclude Wrong population", "Same": "maybe", "Other": "include"}
    expected |= {"Split": "conflict"}
    assert team.states() == expected
    for candidate in team.review.candidates.all():
        assert candidate.first_screened_at
        assert not candidate.was_ranked
        update_standings(team.review, [candidate.document_id])
    assert team.states() == expected
    assert "applied" not in outcomes(team.import_decisions(data))


def test_rows_match_by_identifier_or_title_and_never_by_a_guess(admin):
    team = Team(admin)
    team.add(
        ["id", "title", "doi", "pmid", "year"],
        ["a", LONG, "10.1/supplement", "", ""],
        ["b", "Honey", "", "123", ""],
        ["c", "Editorial", "", "", 2001],
        ["d", "Editorial", "", "", 2011],
        ["e", "Garlic", "10.1/garlic", "", ""],
        ["f", "Steam", "", "", ""],
    )
    wanted = [
        (["", "", "https://doi.org/10.1/SUPPLEMENT", "", ""], "a"),
        (["", "Another abstract of the same conference on other things", "10.1/supplement", "", ""], None),
        (["", "Miel", "", "123.0", ""], "b"),
        (["", "Editorial", "", "", 2011], "d"),
        (["", "Editorial", "", "", ""], None),
        (["", "Garlic", "10.1/other", "", ""], None),
        (["f", "", "", "", ""], "f"),
        (["f", "Garlic", "", "", ""], "e"),
    ]
    team.import_decisions(
        table(["id", "title", "doi", "pmid", "year", "decision"], *([*row, "yes"] for row, _ in wanted))
    )
    found = team.review.decision_files.get().rows.values_list("document__external_id", flat=True)
    assert list(found) == [own_id for _, own_id in wanted]


def test_a_row_never_matches_a_title_with_the_opposite_sign(admin):
    team = Team(admin)
    team.add(
        ["id", "title", "doi"],
        ["plus", "Cooling in HER2+ cancer", "10.1/meeting"],
        ["minus", "Cooling in HER2- cancer", "10.1/meeting"],
        ["young", "Walks at <65", "10.1/walks"],
        ["from", "Naps at ≥80", ""],
        ["over", "Naps at >80", ""],
        ["dose", "Drops with 10⁹ germs", ""],
    )
    wanted = [
        (["", "Cooling in HER2(+) cancer", ""], "plus"),
        (["plus", "Cooling in HER2− cancer", "10.1/meeting"], "minus"),
        (["", "Cooling in HER2 cancer", ""], None),
        (["", "Walks at >65", ""], None),
        (["young", "Walks at >65", "10.1/walks"], None),
        (["", "Walks at &lt;65", ""], "young"),
        (["", "Naps at > or = 80", ""], "from"),
        (["", "Drops with 10<sup>9</sup> germs", ""], "dose"),
    ]
    team.import_decisions(table(["id", "title", "doi", "decision"], *([*row, "yes"] for row, _ in wanted)))
    found = team.review.decision_files.get().rows.values_list("document__external_id", flat=True)
    assert list(found) == [own_id for _, own_id in wanted]


def test_files_keep_a_dual_review_blind(admin, reviewer):
    team = Team(admin, is_dual=True)
    team.add_titles("Kept", "Dropped", "Fresh")
    team.screen("Kept", "include", person=reviewer)
    team.screen("Dropped", "exclude", "Secret", person=reviewer)
    for extension in ("csv", "ris"):
        text = team.export(extension).decode().lower()
        assert "awaits a second screener" in text
        assert not any(word in text for word in ("include", "exclude", "secret", "reviewer"))
    assert b"Kept" not in team.export("csv", records="passed")
    kept, dropped, fresh = team.import_decisions(b"title,included\nKept,1\nDropped,1\nFresh,1")
    assert kept == dropped
    assert (fresh[0], team.states()["Fresh"]) == ("applied", "include")


def test_an_export_restores_both_stages_in_another_review(admin):
    team = Team(admin)
    titles = ["=1+1", "Rats", "Lost", "Unsure", "Off topic", "Unread"]
    team.add_titles(*titles)
    for title in titles[:3]:
        team.screen(title, "include")
    team.screen("Unsure", "maybe")
    team.screen("Off topic", "exclude", "@home")
    team.decide("=1+1", "included")
    team.decide("Rats", "excluded", reason="-not people, “rats”")
    team.decide("Lost", "not-retrieved")
    cells = [cell for row in csv.reader(io.StringIO(team.export("csv").decode())) for cell in row]
    assert not any(cell.startswith(("=", "@", "-")) for cell in cells)
    assert team.export("ris", records="included").count(b"ER  - ") == 1
    for extension in ("csv", "ris"):
        other = Team(admin)
        assert outcomes(other.import_decisions(team.export(extension))) == ["applied"] * 5 + ["undecided"]
        assert other.states() == team.states()


def test_full_text_decisions_come_from_a_table(admin):
    team = Team(admin)
    team.add_titles("A", "B", "C", "D")
    for title in "ABC":
        team.screen(title, "include")
    team.decide("C", "excluded", reason="Rats")
    data = b"title,decision,reason\nA,included,\nB,excluded,\nC,excluded,Mice\nD,included,"
    assert outcomes(team.import_decisions(data, stage="full-text")) == ["applied"] * 2 + ["clashing"] * 2
    assert team.flow()["reasons"] == [{"name": "No reason given", "count": 1}, {"name": "Rats", "count": 1}]


def test_undoing_a_file_keeps_what_people_did_since(admin, reviewer):
    team = Team(admin)
    team.add_titles("A", "B", "C", "D")
    team.import_decisions(b"title,screening decision,full text decision\nA,yes,yes\nB,yes,yes\nC,no,\nD,no,")
    team.decide("B", "not-retrieved", was="included")
    team.api("post", f"records/{team.id_of('C')}/rule", {"verdict": "maybe"}, reviewer)
    assert team.api("post", f"{team.file}/undo").json() == {"kept": 2}
    assert team.states() == {"B": "include not-retrieved", "C": "maybe"}
    assert team.api("get", f"records/{team.id_of('A')}").json()["opinions"] == []
    assert team.api("post", f"{team.file}/undo").status_code == 409


def test_an_interrupted_import_resumes(admin, monkeypatch):
    team = Team(admin)
    team.add_titles(*"ABC")
    monkeypatch.setattr(tasks, "ROWS_PER_WRITE", 2)
    apply = tasks.apply_rows
    with monkeypatch.context() as patch:
        patch.setattr(tasks, "apply_rows", lambda source, some: apply(source, some) if some[1:] else 1 / 0)
        assert len(team.import_decisions(b"title,included\nA,1\nB,0\nC,1")) == 2
    Job.objects.filter(status="failed").update(status="waiting")
    finish("import-decisions")
    assert team.api("get", team.file).json()["counts"]["applied"] == len(team.states()) == 3


def test_the_pages_say_what_to_do_about_a_file(admin):
    team = Team(admin)

    def report(content):
        file = SimpleUploadedFile("<b>.csv", content)
        sent = admin.post(f"{team.pages}/files/", file=file, stage="screening")
        finish("import-decisions")
        return admin.browser.get(sent.redirect_chain[-1][0]).text

    assert "first add the same file" in report(b"title,included\nA,1")
    assert "there are no decisions" in report(b"title\nA")
    assert "1 unmatched" in admin.get(f"{team.pages}/files/").text


def test_a_row_about_a_merged_copy_decides_its_primary(admin):
    team = Team(admin)
    team.add(["title", "abstract", "doi"], ["Zinc", "Colds were shorter.", ""], ["Zink", "", "10.1/z"])
    admin.api("post", "duplicates", {"first": team.id_of("Zinc"), "second": team.id_of("Zink")})
    rows = team.import_decisions(b"doi,title,decision\n10.1/z,,include\n,Zinc,include")
    assert (outcomes(rows), team.states()) == (["applied", "unchanged"], {"Zinc": "include"})
    (row,) = csv.DictReader(io.StringIO(team.export("csv").decode()))
    assert (row["title"], row["doi"], row["screening_decision"]) == ("Zinc", "10.1/z", "include")


def said(team, title, person=None):
    found = team.api("get", f"records/{team.id_of(title)}", person=person).json()
    return found["standing"], [(one["screener"], one["verdict"], one["reason"]) for one in found["opinions"]]


def test_each_of_rayyans_screeners_counts_as_one_person(admin, reviewer):
    team = Team(admin, is_dual=True)
    team.add_titles("One", "Both", "Split", "Mine")
    reasons = " | RAYYAN-EXCLUSION-REASONS: wrong population,animals"
    data = table(
        ["title", "notes"],
        ["One", rayyan(Ann="Excluded") + reasons],
        ["Both", rayyan(Ann="Included", Bo="Maybe")],
        ["Split", rayyan(Ann="Included", Bo="Excluded") + reasons],
        ["Mine", rayyan(Reviewer="Included")],
    )
    rows = team.import_decisions(data)
    assert (outcomes(rows), "exclude" in rows[0][1]) == (["applied"] * 4, False)
    assert outcomes(team.import_decisions(data)) == ["unchanged"] * 4
    excluded = ("exclude", "Wrong population; animals")
    assert [said(team, title) for title in ("One", "Both", "Split")] == [
        ("half", []),
        ("maybe", [("Ann", "include", ""), ("Bo", "maybe", "")]),
        ("conflict", [("Ann", "include", ""), ("Bo", *excluded)]),
    ]
    for title in ("One", "Mine"):
        team.screen(title, "exclude", person=reviewer)
    assert said(team, "One") == ("exclude", [("Ann", *excluded), ("reviewer", "exclude", "")])
    assert said(team, "Mine", reviewer) == ("half", [("reviewer", "exclude", "")])

    other = Team(admin, is_dual=True)
    other.import_decisions(team.export("csv"))
    assert [said(other, one) for one in ("One", "Split")] == [said(team, one) for one in ("One", "Split")]
    assert admin.api("post", "erasures", {"kind": "imported", "name": "ann"}).status_code == 200
    assert "Ann" not in team.export("csv").decode()
    assert said(team, "Split")[0] == "conflict"


def test_two_screeners_files_of_one_name_make_a_pair_and_are_undone_apart(admin):
    team, files = Team(admin, is_dual=True), []
    team.add_titles("Zinc")
    for vote in ({"Ann": "Included"}, {"Bo": "Excluded"}):
        team.import_decisions(table(["title", "notes"], ["Zinc", rayyan(**vote)]))
        files.append(team.file)
    assert team.states() == {"Zinc": "conflict"}
    assert team.api("post", f"{files[0]}/undo").json() == {"kept": 0}
    assert team.api("get", "progress").json()["agreements"] == []
    team.screen("Zinc", "exclude")
    assert said(team, "Zinc") == ("exclude", [("Bo", "exclude", ""), ("admin", "exclude", "")])


def test_an_export_that_was_screened_in_another_tool_comes_back_decided(admin):
    team = Team(admin)
    old = rayyan(Old="Excluded")
    team.add(["title", "notes"], ["Zinc", old], ["Honey", old])
    header, *rows = csv.reader(io.StringIO(team.export("csv").decode("utf-8-sig")))
    ris = team.export("ris").decode()
    assert "RAYYAN" not in ris
    returned = [
        table([*header, "asreview_label"], *([*row, 1] for row in rows)),
        table([*header, "notes"], *([*row, rayyan(Ann="Included")] for row in rows)),
        ris.replace("\r\nER  -", f" | {rayyan(Ann='Included')}\r\nER  -").encode(),
    ]
    for content in returned:
        other = Team(admin)
        other.import_decisions(content)
        assert other.states() == {"Zinc": "include", "Honey": "include"}

"""Drives every screen, on ids and text that are full of markup."""

import csv
import json
import math
import os
import re
import subprocess
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.support.servers import NEARWISE, in_process

MARKUP = "<img src=x onerror=alert(1)>'\"&amp; $(echo x) `y` \\ #?/%"
A, B, C, D = (f"<b>{letter}</b>{MARKUP}" for letter in "abcd")
TEXTS = {A: f"sparse vectors {MARKUP}", B: "<script>alert(2)</script> vectors", C: "roads"}
WIDE = 2**63 - 1


@pytest.fixture(scope="module", autouse=True)
def stored(python):
    metadata = [{"year": 2020 + at, "<b>": MARKUP} for at in range(3)]
    notes = python.create_collection("notes", weighting="tfidf")
    notes.upsert(list(TEXTS), list(TEXTS.values()), metadata)
    sets = python.create_collection("sets", measure="jaccard")
    sets.upsert([WIDE, WIDE - 1], [{A, B}, {A, B, C, D}])
    python.create_collection("points", kind="dense").upsert([1, 2], [[1, 0], [3, 4]])
    python.create_collection("rows", kind="records").upsert([1, 2], [{"c": A}, {"c": B}])
    python.create_collection("empty")
    python.create_graph("roads", [(A, B, 1), (B, C, 2), (A, C, 9), (D, A, 1)], directed=True)
    events = {"user": [A, A, B, B, B], "item": [A, B, A, B, C]}
    python.create_recommender("shop", events, metadata={C: {"note": MARKUP}})


def visit(page, path, **params):
    page.goto(f"/#/{path}?{urlencode(params)}")


def card(page, title):
    return page.locator("section.card", has=page.get_by_role("heading", name=title))


def numbers(locator):
    return [float(text) for text in locator.all_inner_texts()]


def test_the_overview_leads_to_a_collection_by_keyboard(page):
    page.goto("/")
    expect(page.locator(".tile", has_text="roads")).to_contain_text("4 nodes · 4 edges")
    expect(page.locator(".tile", has_text="shop")).to_contain_text("2 users · 3 items")
    for key in "Tab", "Enter", "Tab", "Tab", "Enter":  # Skip to the content; its second tile.
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("notes")
    expect(page.locator(".hits .id")).to_have_count(3)
    expect(page.locator(".hits li", has_text=A)).to_contain_text(TEXTS[A])
    page.get_by_role("link", name=A).press("Enter")
    expect(page.locator("ol.hits .id")).to_have_text([B])
    expect(page.locator(".chart .label")).to_contain_text(["vectors"])
    page.go_back()
    expect(page.locator("ul.hits .id")).to_have_count(3)


def test_two_measures_are_explained_side_by_side_at_an_address_that_can_be_shared(page, python):
    visit(page, "collections/notes")
    page.get_by_label("Query").fill("sparse vectors")
    page.get_by_label("Second measure").select_option("bm25")
    expect(page).to_have_url(re.compile("beside=bm25"))
    page.reload()
    for measure in "cosine", "bm25":
        hits = python.collection("notes").search("sparse vectors", measure=measure)
        column = card(page, measure)
        expect(column.locator(".id")).to_have_text(hits.ids)
        assert numbers(column.locator(".score")) == pytest.approx(hits.scores, abs=1e-4)
        expect(column.locator(".label")).to_have_text(["sparse", "vectors"])
        shares = numbers(column.locator(".chart .figure"))
        assert sum(shares) == pytest.approx(hits.scores[0], abs=2e-4)
    page.get_by_label("Filter").fill('{"year": {"gte": 2021}}')
    expect(page.locator(".id")).to_have_text([B, B])


def test_ids_of_64_bits_stay_exact(page):
    visit(page, "collections/sets", by="id", q=WIDE)
    expect(page.locator(".id")).to_have_text([str(WIDE - 1)])
    expect(page.locator(".score")).to_have_text("0.5")
    expect(page.locator(".label")).to_have_text([A, B])


@pytest.mark.parametrize(
    ("path", "params", "shown"),
    [
        ("collections/points", {"by": "json", "q": "[0, 1]"}, "0.8"),
        ("collections/rows", {"q": 1}, f"c: {B}"),
        ("collections/empty", {}, "no items yet"),
        ("collections/notes", {"q": "unseen"}, "Nothing matches"),
        ("collections/notes", {"q": "roads", "where": '{"yr": 1}'}, "No item has the field “yr”"),
        ("collections/notes", {"where": "{"}, "The filter is not JSON"),
        ("collections/sets", {"by": "id", "q": A}, f"“{A}” is not one"),
        ("collections/%3Cb%3Egone", {}, "<b>gone"),
        ("graphs/roads", {"source": A, "target": D}, "No path leads there"),
        ("recommenders/shop", {"user": D}, "This user has no events"),
        ("compare/vectors", {"left": "1 x"}, "“x” is not a number"),
        ("compare/texts", {"left": ""}, "Fill in both sides"),
        ("drift/sample", {}, "2 of 4 columns drifted"),
        ("constructor/%E0", {}, "Nothing is here"),
    ],
)
def test_each_state_says_what_it_is(page, path, params, shown):
    visit(page, path, **params)
    expect(page.locator("main")).to_contain_text(shown)


def test_a_call_shows_that_it_is_loading_and_can_be_tried_again(page):
    held = []
    page.route("**/scan", lambda route: held.append(route))
    with page.expect_request("**/scan"):
        visit(page, "collections/notes")
    expect(page.get_by_role("status")).to_have_text("Loading…")
    held[0].abort()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.unroute("**/scan")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".id")).to_have_count(3)


@pytest.mark.parametrize(
    ("sort", "left", "right", "measure", "score"),
    [
        ("sets", f"{A}, {B}", f"{A}, {C}, {D}", "jaccard", "0.25"),
        ("texts", "<b>one</b>", "<b>two</b>", "cosine", "0.8"),
        ("vectors", "0, 0", "3 4", "euclidean", "5"),
    ],
)
def test_scores_follow_edits(page, sort, left, right, measure, score):
    visit(page, f"compare/{sort}")
    page.get_by_label("Left").fill(left)
    page.get_by_label("Right").fill(right)
    expect(page.get_by_label(measure, exact=True)).to_have_text(score)


def test_smoothing_makes_a_divergence_finite(page):
    visit(page, "compare/distributions", left=f"{A}: 1\n{B}: 1", right=f"{A}: 2", smoothing="none")
    divergence = page.get_by_label("kl", exact=True)
    expect(divergence).to_have_text("∞")
    page.get_by_label("Smoothing").select_option("additive")
    page.get_by_label("Strength").fill("1")
    expect(divergence).to_have_text(f"{(math.log2(0.5 / 0.75) + math.log2(0.5 / 0.25)) / 2:.4f}")
    expect(card(page, "kl").locator(".label")).to_have_text([B, A])


def test_a_neighbourhood_and_a_path_are_drawn(page):
    visit(page, "graphs/roads")
    page.get_by_role("link", name=A).click()
    expect(page.locator("svg circle")).to_have_count(3)
    expect(page.locator("svg line")).to_have_count(3)
    page.get_by_label("To", exact=True).fill(C)
    expect(page.locator(".path li")).to_have_text([A, B, C])
    expect(page.locator("svg line.route")).to_have_count(2)
    page.locator("svg").get_by_label(B).press("Enter")
    expect(page.locator(".path li")).to_have_text([B, C])


def test_history_is_beside_recommendations(page):
    visit(page, "recommenders/shop")
    page.get_by_label("User").fill(A)
    expect(card(page, "History").locator(".id")).to_have_count(2)
    expect(card(page, "Recommended").locator(".id")).to_have_text([C])
    expect(card(page, "Recommended")).to_contain_text(f"note {MARKUP}")
    card(page, "History").get_by_role("link", name=A).click()
    expect(card(page, "Similar items").locator(".id")).to_have_text([B, C])


def test_two_files_give_a_drift_report(page, tmp_path):
    before, after = tmp_path / "before.csv", tmp_path / "after.jsonl"
    with before.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows(
            [[A, "size"], *([f"{B},\né", at % 5 or ""] for at in range(200))]
        )
    rows = [{A: f"{B},\né" if at < 50 else C, "size": at % 5 or None} for at in range(200)]
    after.write_text("\n".join(map(json.dumps, rows)))
    visit(page, "drift")
    page.get_by_label("Before").set_input_files(before)
    page.get_by_label("After").set_input_files(after)
    expect(page.locator(".card h2")).to_have_text([A, "size"])
    expect(page.locator(".chip")).to_have_text(["drifted", "stable"])
    expect(card(page, A).locator(".row", has_text="<b>b")).to_contain_text("100.0%25.0%")
    for data, problem in [
        (b"a,b\n1,2\n3\n", "row 3 does not have"),
        (b'a,b\n1,"2\n', "misplaced quotation mark"),
        (b"a,a\n1,2\n", "the same name"),
        (b"", "no rows"),
        (b"a\n\xff\n", "not valid"),
    ]:
        page.get_by_label("Before").set_input_files(
            {"name": f"{len(data)}.csv", "mimeType": "text/csv", "buffer": data}
        )
        expect(page.get_by_role("alert")).to_contain_text(problem)


@pytest.mark.parametrize(
    ("path", "params", "label"),
    [
        ("collections/notes", {"q": MARKUP, "measure": "kl"}, "explain_hit · notes · kl"),
        ("collections/sets", {"by": "id", "q": WIDE}, "explain · sets · jaccard"),
        ("compare/sets", {"left": f"{A}, {B}", "right": A}, "explain · dice"),
    ],
)
def test_copied_requests_run_and_agree(page, web_server, path, params, label):
    visit(page, path, **params)
    expect(page.locator(".chart").first).to_be_visible()
    page.get_by_role("button", name="Copy request").click()
    page.get_by_label("Request, latest first").select_option(label)

    def copied(language):
        page.get_by_role("button", name=f"Copy {language}").click()
        expect(page.get_by_role("button", name=f"Copy {language}")).to_have_count(0)
        return page.evaluate("navigator.clipboard.readText()")

    direct = os.environ | {"no_proxy": "127.0.0.1"}
    answer = json.loads(subprocess.check_output(["bash", "-c", copied("curl")], env=direct))
    variables = {}
    exec(copied("Python").replace("127.0.0.1:50051", web_server.address), variables)
    variables["client"].close()
    assert variables["result"].score == answer["score"] > 0


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_screen_fits_a_phone(page, scheme):
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme=scheme)
    for path, params, last in [
        ("", {}, ".tile"),
        ("collections/notes", {"q": "vectors", "beside": "bm25"}, ".chart"),
        ("graphs/roads", {"source": A, "target": C}, ".path"),
        ("recommenders/shop", {"user": A}, ".score"),
        ("compare/distributions", {}, "output"),
        ("drift/sample", {}, ".chip"),
    ]:
        visit(page, path, **params)
        expect(page.locator(last).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
    expect(page.locator("nav")).to_be_hidden()
    page.get_by_role("button", name="Menu").click()
    expect(page.locator("nav")).to_be_visible()
    backgrounds = {"light": "rgb(245, 246, 247)", "dark": "rgb(15, 19, 22)"}
    expect(page.locator("body")).to_have_css("background-color", backgrounds.pop(scheme))
    page.get_by_role("button", name="Theme").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", *backgrounds.values())


def test_a_key_is_asked_for_and_never_shown(page, tmp_path):
    secret = "k" * 32
    with in_process(tmp_path, http="127.0.0.1:0", api_key=secret) as server:
        page.goto(f"http://{server.http_address}/")
        page.get_by_label("API key").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("did not accept")
        page.get_by_label("API key").fill(secret)
        page.keyboard.press("Enter")
        expect(page.locator("main")).to_contain_text("No collections yet")
        page.get_by_role("button", name="Copy request").click()
        expect(page.locator("dialog")).to_contain_text("$NEARWISE_API_KEY")
        assert secret not in page.content() + page.url
        page.keyboard.press("Escape")
        page.get_by_role("button", name="Forget key").click()
        expect(page.get_by_label("API key")).to_be_focused()


def test_the_demo_opens_on_samples_and_leaves_nothing(page, tmp_path):
    variables = os.environ | {"BROWSER": "true", "TMPDIR": str(tmp_path)}
    command = [*NEARWISE, "demo", "--console"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=variables) as demo:
        try:
            page.goto(next(line for line in demo.stdout if "http://" in line).split()[-1])
            expect(page.locator("main")).to_contain_text("3 collections · 1 graph · 1 recommender")
            assert "key" not in page.url
        finally:
            demo.terminate()
    assert demo.returncode == 0
    assert not list(tmp_path.glob("nearwise-*"))

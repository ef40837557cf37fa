import re
import shutil
import subprocess
from contextlib import contextmanager
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import trialwise as tw

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
A4 = 703  # Pixels between its margins.

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[*OFFLINE, "--disable-gpu"])


@contextmanager
def opened(browser, results, width=1280, choices=""):
    """The report's page, which must stay silent, ask for nothing and fit its window."""
    page = browser.new_page(viewport={"width": width, "height": 800})
    address, complaints, requests = (results.folder / "report.html").as_uri(), [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(complaint))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address + choices)
    yield page
    assert complaints == []
    assert {url.partition("#")[0] for url in requests if not url.startswith("data:")} == {address}
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    page.close()


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    """More animals, and more and longer names, than fit on a page."""
    rng, out = np.random.default_rng(0), tmp_path_factory.mktemp("crowd") / "out"
    predictors = [f"a_predictor_with_a_long_name_{k}" for k in range(14)]
    table = pd.DataFrame(rng.normal(size=(6000, 14)), columns=predictors).assign(y=rng.integers(2, size=6000))
    table["animal"] = np.repeat([f"Slc17a7-IRES2-Cre_Camk2a-tTA_Ai93_{k:04}" for k in range(40)], 150)
    tw.fit_table(table, "y", predictors, group="animal", ordered=True, models="static", jobs=1, out=out)
    return tw.load_results(out)


def find(page, name):
    page.fill("#find", name)
    page.keyboard.press("Enter")


def assert_shows(page, results, name):
    """The heading, the table and the curve are all of this one."""
    row = results.unit(name).row
    expect(page.locator("#view h2")).to_contain_text(name)
    assert f"{row['dynamic_auc']:.3f}" in page.locator("#view table").first.inner_text()
    for model in results.unit(name).models:
        curve = page.locator(f"#view [data-name=roc] path[data-label^='{model}:']")
        assert f"AUC {row[f'{model}_auc']:.3f}" in curve.get_attribute("data-label")
        drawn = np.array([point.split(",") for point in curve.get_attribute("d")[1:].split()], float)
        fpr, tpr = ((drawn - drawn[0]) / (drawn[-1] - drawn[0])).T
        assert np.trapezoid(tpr, fpr) == pytest.approx(row[f"{model}_auc"], abs=0.002)


@pytest.mark.parametrize("width", [1280, 390])
def test_any_animal_is_found_by_typing(browser, animals, width):
    with opened(browser, animals, width) as page:
        for typed, name in [("up", "up"), ("con", "CON"), ("#c&", "a b#c&d=e"), ("<b", "<b>")]:
            find(page, typed)
            assert_shows(page, animals, name)
            expect(page.locator("#view h2")).to_be_in_viewport()
        find(page, "brief")
        assert "needs 5 of each outcome" in page.inner_text("#view")
        page.fill("#find", "nobody")
        assert page.inner_text("#found") == "Nothing has that name."


def test_a_mouse_leads_to_its_sessions(browser, study):
    with opened(browser, study) as page:
        find(page, "_hid")
        own = study.summary[study.summary["mouse"] == "_hidden"]
        assert page.inner_text("#view h2") == "Mouse _hidden"
        assert f"{own['static_auc'].mean():.3f}" in page.inner_text("#view")
        page.locator("#view").get_by_role("link", name="m003_s02").click()
        assert_shows(page, study, "m003_s02")
        find(page, "a&amp;b")
        lanes = page.locator("#view [data-name=weight_paths] .panel").all_text_contents()
        assert lanes == ["bias", "visual", "timing"]


def test_back_reload_and_a_link_keep_the_name_with_its_numbers(browser, study):
    with opened(browser, study) as page:
        for name in ("m001_s02", "a&amp;b {{7}}"):
            find(page, name)
        page.get_by_role("link", name="Methods").click()
        link = page.url
        page.reload()
        assert_shows(page, study, "a&amp;b {{7}}")
        page.goto("about:blank")
        for name in ("a&amp;b {{7}}", "a&amp;b {{7}}", "m001_s02"):
            page.go_back()
            assert_shows(page, study, name)
        page.go_back()
        expect(page.locator("#view")).to_be_hidden()
    with opened(browser, study, choices=f"#{link.partition('#')[2]}") as page:
        assert_shows(page, study, "a&amp;b {{7}}")
        expect(page.locator("#view h2")).to_be_in_viewport()


def test_the_keyboard_finds_opens_and_scrolls(browser, study):
    with opened(browser, study) as page:
        page.keyboard.press("Tab")
        page.keyboard.type("m002")
        for key in ("ArrowDown", "ArrowDown", "Enter"):
            page.keyboard.press(key)
        assert_shows(page, study, "m002_s02")
        before = page.evaluate("scrollY")
        page.keyboard.press("PageDown")
        expect(page.locator("#view h2")).not_to_be_in_viewport()
        assert page.evaluate("scrollY") > before
        assert_shows(page, study, "m002_s02")
        for key in ("Tab", "Enter"):
            page.keyboard.press(key)
        assert_shows(page, study, "m002_s01")


def test_paths_show_each_session_and_follow_the_weights(browser, animals):
    record = animals.unit("007")
    with opened(browser, animals, choices="#animal=007") as page:
        paths = page.locator("#view [data-name=weight_paths]")
        assert paths.locator(".boundaries").first.get_attribute("d").count("M") == 3
        path = np.array(paths.evaluate("(figure) => figure.chart.panels[1].marks[0].y"))
        weights = record.trials["weight_signed_contrast"].to_numpy()
        assert path == pytest.approx(weights, abs=np.ptp(weights) / 400 + 1e-6)
        paths.locator("select").select_option(index=3)
        page.reload()
        assert (
            f"007, {record.sessions[300]}"
            in page.locator("#view [data-name=states] svg").first.text_content()
        )


def test_a_table_sorts_from_its_top_and_keeps_names_in_sight(browser, crowd):
    with opened(browser, crowd, 390) as page:
        box = page.locator(".scroll", has=page.get_by_role("button", name="static AUC"))
        for rising in (True, False):
            box.evaluate("(box) => box.scrollTo(9999, 9999)")
            box.get_by_role("button", name="static AUC").press("Enter")
            shown = [float(text) for text in box.locator("tbody td:nth-child(2)").all_inner_texts()]
            assert shown == pytest.approx(crowd.summary["static_auc"].sort_values(ascending=rising), abs=5e-4)
            assert box.evaluate("(box) => box.scrollTop") == 0
        box = page.locator(".sortable .scroll").last
        box.scroll_into_view_if_needed()
        box.evaluate("(box) => box.scrollTo(9999, 0)")
        assert box.evaluate("(box) => box.scrollLeft") > 0
        expect(box.locator("tbody th").first).to_be_in_viewport(ratio=0.99)


@pytest.mark.parametrize(
    ("name", "choices"),
    [("study", "#session=m001_s01"), ("animals", "#animal=up"), ("crowd", ""), ("markers", "")],
)
def test_no_table_is_wider_than_the_page_in_print(browser, request, name, choices):
    with opened(browser, request.getfixturevalue(name), A4, choices) as page:
        page.emulate_media(media="print")
        edges = page.locator("table").evaluate_all("(all) => all.map((t) => t.getBoundingClientRect().right)")
        assert A4 - 20 < max(edges) <= A4
        assert page.locator("thead th:visible").count() > len(edges)


@pytest.mark.skipif(shutil.which("pdftotext") is None, reason="there is no pdftotext on PATH")
def test_every_printed_page_of_a_table_has_its_headings(browser, crowd):
    with opened(browser, crowd) as page:
        pdf = page.pdf(format="A4")
    text = subprocess.run(
        ["pdftotext", "-layout", "-", "-"], input=pdf, capture_output=True, check=True
    ).stdout
    sheets = [sheet for sheet in text.decode().split("\f") if len(re.findall("^ *Slc17a7", sheet, re.M)) > 1]
    assert len(sheets) > 3
    assert all(re.search("^ *Animal ", sheet.split("Slc17a7")[0], re.M) for sheet in sheets)


@pytest.mark.parametrize("width", [1280, 390])
def test_the_slider_gives_exact_counts_in_each_scores_own_unit(browser, markers, table, width):
    y = table["y"]
    with opened(browser, markers, width) as page:
        for name, sign in [("$x_$", 1), ("<script>", 1), ("falling", -1), ("faint", 1)]:
            page.select_option("#slider-choice", label=name)
            best = next(found for found in markers.result["scores"] if found["name"] == name)[
                "best_threshold"
            ]
            cutoffs = [float(page.inner_text("#threshold"))]
            assert cutoffs == [best["threshold"]]
            for key in ("ArrowRight", "PageUp"):
                page.press("#slider", key)
                cutoffs.append(float(page.inner_text("#threshold")))
                passed = sign * table[name] >= sign * cutoffs[-1]
                cells = [passed & y, ~passed & y, passed & ~y, ~passed & ~y]
                assert page.locator(".confusion td[id]").all_inner_texts() == [f"{c.sum():,}" for c in cells]
                assert f"False-alarm rate\n{passed[~y].mean():.1%}" in page.inner_text("#rates")
            assert cutoffs[0] < cutoffs[1] < cutoffs[2]


def test_each_marker_keeps_its_cutoff_through_switching_reloading_and_printing(browser, markers):
    with opened(browser, markers) as page:
        chosen = {}
        for name in ("falling", "_hidden"):
            page.select_option("#slider-choice", label=name)
            page.press("#slider", "ArrowLeft")
            chosen[name] = page.inner_text("#threshold"), page.inner_text("#rates")
        page.goto("about:blank")
        page.go_back()
        assert page.input_value("#slider-choice") == "_hidden"
        assert (page.inner_text("#threshold"), page.inner_text("#rates")) == chosen["_hidden"]
        page.select_option("#slider-choice", label="falling")
        page.reload()
        assert (page.inner_text("#threshold"), page.inner_text("#rates")) == chosen["falling"]
        page.emulate_media(media="print")
        printed = page.locator("#chosen tbody th").all_inner_texts()
        assert {f"falling ≤ {chosen['falling'][0]}", f"_hidden ≥ {chosen['_hidden'][0]}"} < set(printed)


def test_figures_of_both_kinds_are_saved_from_the_page(browser, animals):
    with opened(browser, animals, choices="#animal=..%2Fup") as page:
        figures = {"models": ("[data-name=models]", "timid"), "_up_roc": ("#view [data-name=roc]", "../up")}
        for stem, (selector, label) in figures.items():
            saved = {}
            for form in ("svg", "png"):
                with page.expect_download() as download:
                    page.locator(selector).get_by_role("button", name=f"Save {form}").click()
                assert download.value.suggested_filename == f"{stem}.{form}"
                saved[form] = download.value.path().read_bytes()
            assert label in [node.text for node in ElementTree.fromstring(saved["svg"]).findall(".//{*}text")]
            assert saved["png"].startswith(b"\x89PNG")
            assert len(saved["png"]) > 20_000


def test_the_methods_are_copied_whole(browser, markers):
    with opened(browser, markers) as page:
        page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        page.click("#copy")
        expect(page.locator("#copy")).to_have_text("Copied")
        copied = page.evaluate("navigator.clipboard.readText()")
        assert copied.split() == page.inner_text("#methods").split("Copied")[1].split()

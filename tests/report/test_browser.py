import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[*OFFLINE, "--disable-gpu"])


@contextmanager
def opened(browser, results, width):
    """The report's page, which must stay silent, ask for nothing and fit its window."""
    page, address = browser.new_page(viewport={"width": width, "height": 800}), results.folder / "report.html"
    complaints, requests = [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(complaint))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address.as_uri())
    yield page
    assert complaints == []
    assert [url for url in requests if not url.startswith("data:")] == [address.as_uri()]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    page.close()


@pytest.mark.parametrize("width", [1200, 360])
def test_the_table_sorts_and_a_session_opens(browser, study, width):
    with opened(browser, study, width) as page:
        table = page.locator("table", has=page.locator("[data-view]"))
        for rising in (True, False):
            table.get_by_role("button", name="Strategy index").click()
            expected = study.summary.sort_values("strategy_index", ascending=rising)["session"].tolist()
            assert table.locator("tbody th").all_inner_texts() == expected

        for name, paths in [("m002_s02", 5), ("a&amp;b {{7}}", 3)]:
            table.get_by_role("button", name=name).click()
            row = study.summary.set_index("session").loc[name]
            assert page.input_value("#session-choice") == name
            assert f"Session {name}" in page.inner_text("#session-text")
            assert f"dynamic: mean AUC {row.dynamic_auc:.3f}" in page.inner_text("#session-roc")
            assert page.locator("#session-weights polyline[data-name]").count() == paths
            points = page.get_attribute("#session-roc polyline[data-name=static]", "points")
            drawn = np.array([point.split(",") for point in points.split()], float)
            fpr, tpr = ((drawn - drawn[0]) / (drawn[-1] - drawn[0])).T
            assert np.trapezoid(tpr, fpr) == pytest.approx(row.static_auc_pooled, abs=0.002)


@pytest.mark.parametrize("width", [1200, 360])
def test_the_slider_moves_along_the_curve_with_exact_counts(browser, run, table, width):
    names, y = ["$x_$", "<script>"], table["y"]
    with opened(browser, run("score", table, "--score", names[0], "--score", names[1]), width) as page:
        assert page.inner_text("#threshold") == "0.5"
        for name in names:
            page.select_option("#slider-choice", label=name)
            places = set()
            for key in ("ArrowRight", "PageUp", "End", "PageDown"):
                page.press("#slider", key)
                passed = table[name] >= float(page.inner_text("#threshold"))
                cells = {"tp": passed & y, "fp": passed & ~y, "fn": ~passed & y, "tn": ~passed & ~y}
                for cell, rows in cells.items():
                    assert page.inner_text(f"#{cell}") == f"{rows.sum():,}"
                assert page.inner_text("#accuracy") == f"{(passed == y).mean():.1%}"
                places.add(tuple(page.get_attribute("#slider-roc circle", axis) for axis in ("cx", "cy")))
            assert len(places) == 4

"""The report as a local file in headless Chromium."""

import shutil

import numpy as np
import pytest
from reference import ROOT

import farout as fo

playwright = pytest.importorskip("playwright.sync_api")

MARKUP = "<img src=x onerror=alert(1)>"
LINES = "#findings tr[data-row]:visible"


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        pytest.skip("there is no chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """In "find", row r of the first 20 has price 1000 r, and row 2 is heavy too."""
    price, weight = np.random.default_rng(0).uniform(10, 20, (2, 150)).round(1)
    price[:20], weight[1] = 1000 * np.arange(1, 21), 90
    data = {"item": [f"item {i}" for i in range(1, 151)], "price": price, "$w$ </svg>重": weight}
    data["note"] = ["</script>" + MARKUP] * 150
    data["item"][19] = MARKUP
    folder = tmp_path_factory.mktemp("reports")
    fo.find(data, "iqr").save(folder / "find.html")
    students = ROOT / "examples" / "students.csv"
    fo.compare(students, ["iqr", "regression"], by="section").save(folder / "compare.html")
    return folder


@pytest.fixture
def visit(browser, reports):
    """Open a report. The test fails if the page logs anything or asks for anything."""
    events, pages = [], []

    def run(name="find", **options):
        page, address = browser.new_page(**options), (reports / f"{name}.html").as_uri()
        pages.append(page)
        page.set_default_timeout(10_000)
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, lambda event: events.append(str(event)))
        own = (address, "data:")
        page.on("request", lambda r: r.url.startswith(own) or events.append(r.url))
        page.goto(address)
        return page

    yield run
    for page in pages:
        page.close()
    assert events == []


def rows(page):
    return page.locator(LINES).evaluate_all("lines => lines.map(line => +line.dataset.row)")


def test_findings_sort_by_number_both_ways(visit):
    page = visit()
    assert rows(page) == list(range(20, 10, -1))
    page.click("text=Show all 21")
    page.click("#findings th button:has-text('value')")
    assert rows(page) == [2, *range(1, 21)]
    page.click("#findings th button:has-text('value')")
    assert rows(page) == [*range(20, 0, -1), 2]


def test_a_filter_searches_findings_not_yet_shown(visit):
    page = visit()
    page.fill("#findings input", "ITEM 3")
    assert rows(page) == [3]
    page.fill("#findings input", "17000")
    assert rows(page) == [17]
    assert page.inner_text("#findings [role=status]") == "1 of 21 match"


def test_choosing_a_finding_rings_its_point_and_shows_its_row_as_text(visit):
    page = visit()
    page.click(f"{LINES} >> nth=0")
    cells = page.locator(".detail dd").all_inner_texts()
    assert [cells[0], cells[1], cells[3]] == [MARKUP, "20000", "</script>" + MARKUP]
    assert "$w$ </svg>重" in page.locator(".detail dt").all_inner_texts()
    assert page.locator("img").count() == 0
    for place in ("#pictures", ".detail"):
        ring, mark = (page.locator(f"{place} {s}") for s in (".highlight", "g[data-row='20']"))
        centres = [
            box["x"] + box["width"] / 2 for box in (ring.bounding_box(), mark.bounding_box())
        ]
        assert mark.bounding_box()["width"] > 4
        assert centres[0] == pytest.approx(centres[1], abs=1)


def test_choosing_a_point_reveals_its_finding(visit):
    page = visit()
    page.click("#pictures figure:nth-child(2) [data-row='2']")
    assert page.inner_text(".detail dd") == "item 2"
    assert page.locator("#pictures .highlight").count() == 2


def test_the_keyboard_sorts_and_chooses(visit):
    page = visit()
    for press in ["Tab"] * 3 + ["Enter"] + ["Tab"] * 6 + ["Enter"]:
        page.keyboard.press(press)
    assert page.inner_text(".detail dd") == "item 1"
    page.keyboard.press("Escape")
    assert page.locator(".detail, .highlight").count() == 0


def test_without_javascript_every_finding_shows_and_links_to_its_row(visit):
    page = visit(java_script_enabled=False)
    assert page.locator(LINES).count() == 21
    page.click("#findings a:text-is('7')")
    assert "item 7" in page.inner_text("tr:target")


def test_print_has_every_finding_and_no_controls(visit):
    page = visit()
    page.emulate_media(media="print")
    assert len(rows(page)) == 21
    assert not page.is_visible("#findings input")


@pytest.mark.parametrize("name", ["find", "compare"])
def test_on_a_phone_the_first_screen_has_a_reason_and_nothing_spills(visit, name):
    page = visit(name, viewport={"width": 360, "height": 700})
    reason = page.locator("#findings td.reason").first.bounding_box()
    assert reason["y"] + reason["height"] < 700 and reason["x"] + reason["width"] <= 360
    page.click(f"{LINES} >> nth=0")
    assert page.is_visible(".detail .highlight")
    assert page.evaluate("document.documentElement.scrollWidth") == 360

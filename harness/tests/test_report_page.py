"""report.html in a headless Chromium."""

import math
import shutil

import pytest
from conftest import OPJURY
from sample_reports import (
    AWKWARD_BYTES,
    AWKWARD_SHOWN,
    FORMAT_1,
    finding,
    render,
    report,
    report_saying,
    tally,
    target,
)

webdriver = pytest.importorskip("selenium.webdriver")
BROWSER, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
pytestmark = pytest.mark.skipif(
    not (BROWSER and DRIVER), reason="needs chromium and chromium-driver"
)


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = BROWSER
    # Containers give the browser's sandbox no namespaces, and little shared memory.
    for flag in ["--no-sandbox", "--disable-dev-shm-usage", "--disable-gpu"]:
        options.add_argument(flag)
    options.add_argument("--headless")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=webdriver.chrome.service.Service(DRIVER), options=options) as one:
        one.implicitly_wait(10)
        yield one


class Page:
    def __init__(self, browser, opjury):
        self.browser, self.opjury = browser, opjury

    def show(self, document, status=1, fragment=""):
        folder = render(self.opjury, document, status=status)
        self.browser.get((folder / "report.html").as_uri() + fragment)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def each(self, selector, expression="e.textContent"):
        script = f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})"
        return self.browser.execute_script(script, selector)

    def shown_findings(self):
        ids = self.each(".finding", "e.offsetHeight > 0 && e.id")
        return [int(name.removeprefix("finding-"), 16) for name in ids if name]


@pytest.fixture
def page(browser, opjury):
    browser.set_window_size(1200, 900)
    yield Page(browser, opjury)
    assert browser.get_log("browser") == [], "a script failed, or the page tried to load something"


def with_excerpt(shape, origin, extent, wrong):
    """A report whose element i should be i, but is wrong[i]."""
    places = range(math.prod(extent))
    excerpt = {"shape": shape, "origin": origin, "extent": extent}
    excerpt["expected"] = [str(i) for i in places]
    excerpt["actual"] = [wrong.get(i, str(i)) for i in places]
    excerpt["heat"] = [1 if i in wrong else 0 for i in places]
    return report([finding(1, diagnosis={"excerpt": excerpt})])


def test_each_filter_narrows_the_findings(page):
    findings = [
        finding(1),
        finding(2, op="gemm", message="Left the Tail out"),
        finding(3, op="gemm", target="b.so", kind="crash"),
        finding(4, known="accepted"),
    ]
    matrix = {"gemm": {"f32": tally(1, 1)}}
    page.show(report(findings, targets=[target("planted.py", matrix=matrix)]))
    assert page.shown_findings() == [1, 2, 3, 4]
    choices = {
        "op": ("gemm", [2, 3]),
        "target": ("b.so", [3]),
        "kind": ("crash", [3]),
        "status": ("known", [4]),
    }
    for name, (value, shown) in choices.items():
        page.find(f"[name={name}]").send_keys(value)
        assert page.shown_findings() == shown
        page.find("[type=reset]").click()
    page.find("[name=text]").send_keys("tail GEMM\n")
    assert page.shown_findings() == [2]
    page.find("[name=kind]").send_keys("crash")
    assert (page.shown_findings(), page.find("#filters output").text) == ([], "0 of 4")
    page.find(".matrix a").click()
    assert page.shown_findings() == [2]


def test_users_text_stays_text(page):
    page.show(report_saying("word"), status=2)
    plain = page.each("*", "e.tagName")
    page.show(report_saying(AWKWARD_BYTES), status=2)
    assert page.each("*", "e.tagName") == plain
    assert "IMG" not in plain
    for selector in ["#errors li", ".finding dd", "#conformance h3", ".pairs tbody th"]:
        assert page.each(selector)[0] == AWKWARD_SHOWN
    page.find("[name=target]").send_keys(webdriver.Keys.DOWN)
    assert page.find("[name=target]").get_property("value") == AWKWARD_SHOWN
    assert page.shown_findings() == [0]


@pytest.mark.parametrize(
    ("shape", "origin", "extent", "place", "index", "planes"),
    [
        ([], [], [], 0, "[]", 0),
        ([40], [30], [5], 3, "[33]", 0),
        ([1, 9, 1, 1], [0, 0, 0, 0], [1, 9, 1, 1], 8, "[0,8,0,0]", 0),
        ([2, 8, 1, 30, 4], [0, 5, 0, 20, 0], [2, 3, 1, 2, 4], 46, "[1,7,0,21,2]", 6),
    ],
)
def test_the_heat_map_points_at_the_wrong_element(
    page, shape, origin, extent, place, index, planes
):
    page.show(with_excerpt(shape, origin, extent, {place: "nan"}))
    assert page.find(".heat-map output").text.startswith(f"{index}: expected {place}, got nan")
    assert page.each(".tables .wrong") == ["×", str(place), "nan"]
    assert len(page.each(".planes button")) == planes


def test_an_unjudged_element_has_no_expected_value_and_is_not_called_right(page):
    document = with_excerpt([3, 2, 2], [0, 0, 0], [3, 2, 2], {0: "5"})
    document["findings"][0]["diagnosis"]["excerpt"]["unjudged"] = [1, 4, 8, 9, 10, 11]
    page.show(document)
    assert page.each(".tables .unjudged") == ["?", "?", "1"]
    assert page.each(".planes .muted") == ["1 wrong", "right", "not judged"]
    assert "6 not judged" in page.find(".heat-map .legend").text
    page.find(".tables").send_keys(webdriver.Keys.RIGHT)
    assert page.find(".heat-map output").text == "[0,0,1]: got 1; not judged"


def test_a_finding_is_explored_by_keyboard(page):
    keys = webdriver.Keys
    document = with_excerpt([2, 2, 3], [0, 0, 0], [2, 2, 3], {0: "0.5", 7: "7.0000123456"})
    document["findings"].insert(0, finding(0))
    page.show(document)
    assert page.each(".tables") == []
    page.find("#finding-00000001 summary").send_keys(keys.ENTER)
    page.find(".planes button + button").send_keys(keys.ENTER, keys.TAB, keys.DOWN, keys.RIGHT)
    assert page.find(".heat-map output").text == "[1,1,2]: expected 11, got 11; right"
    assert page.each(".tables .wrong") == ["×", "7", "7.00001"]
    page.browser.switch_to.active_element.send_keys(keys.TAB, keys.ENTER)
    selected = page.browser.execute_script("return getSelection().toString()")
    assert selected == f"{OPJURY} replay forms/findings/00000001.json --target planted.py"


def test_a_link_opens_one_of_a_thousand_findings_and_draws_no_other(page):
    one = with_excerpt([4, 4], [0, 0], [4, 4], {5: "0"})["findings"][0]
    page.show(
        report([{**one, "id": f"{i:08x}"} for i in range(1000)]), fragment="#finding-000003e7"
    )
    assert page.each(".finding:has(.tables)", "e.id") == ["finding-00000000", "finding-000003e7"]


def test_coverage_benchmarks_and_time_show_their_numbers(page):
    coverage = {"conv": {"features": ["a", "b", "c"], "counts": [[5], [2, 3], [0, -1, 1]]}}
    benchmarks = [{"name": "layer", "op": "conv", "seconds": {"x": 0.001, "y": 0.004}}]
    targets = [target("x", seconds=3), target("y")]
    page.show(
        report(
            targets=targets, coverage=coverage, benchmarks=benchmarks, stage_seconds={"fill": 1}
        ),
        status=0,
    )
    assert "1 of 2 pairs" in page.find(".coverage summary").text
    assert page.each(".chip.missed") == ["a + c"]
    assert page.each(".benchmark .bar i", "e.style.width") == ["25%", "100%"]
    assert page.each("#time .muted:not(p)") == ["· 75%", "· 25%"]


def test_a_report_of_format_1_fits_a_phone_and_has_no_empty_section(page):
    page.browser.set_window_size(360, 700)
    page.show(FORMAT_1 / "report.json")
    assert page.each("h2") == ["Findings", "Targets", "Run"]
    assert page.find("h1").text == "Failed: 4 new findings"
    assert page.each("html", "e.scrollWidth") <= [360]

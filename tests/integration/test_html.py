"""The HTML report, as headless Chromium shows it."""

import re
import shutil

import pytest
from browser import Browser, Visit
from fake_results import GPUS, REPO, ddpbench, write_machines, write_run

CLIPPED_LABELS = """[...document.querySelectorAll('svg text')].filter(text => {
  const box = text.getBBox(), view = text.ownerSVGElement.viewBox.baseVal;
  return box.x < -2 || box.x + box.width > view.width + 2 || box.y + box.height > view.height + 2;
}).map(text => text.textContent)"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    running = Browser(tmp_path_factory.mktemp("profile"))
    yield running
    running.close()


def texts(browser, selector):
    return browser.evaluate(f"[...document.querySelectorAll('{selector}')].map(e => e.textContent)")


def open_page(browser, folder, *arguments):
    page = folder / "page.html"
    ddpbench(*arguments, "--out", page)
    assert browser.visit(page) == Visit(errors=[], requests=[])
    browser.evaluate("document.querySelectorAll('details.section').forEach(e => e.open = true)")
    assert browser.evaluate(CLIPPED_LABELS) == []
    assert browser.evaluate("document.body.scrollWidth <= innerWidth")
    assert page.stat().st_size < 5_000_000
    return page


@pytest.mark.parametrize("machines", [1, 3, 10])
def test_a_study_has_its_conclusion_first_and_then_its_charts(browser, tmp_path, machines):
    folders = write_machines(tmp_path, machines)
    open_page(browser, tmp_path, "compare" if machines > 1 else "report", *folders)
    assert texts(browser, "h2")[0] == "Conclusion"
    charts = browser.evaluate("[...document.querySelectorAll('svg')].map(svg => svg.ariaLabel)")
    assert set(charts) >= {
        "images per second",
        "ms per step",
        "heat map of ranks and steps",
        "histogram of step times",
        "change in images/s (%)",
        "transfer time (ms)",
    }
    assert any("synthetic_data" in text for text in texts(browser, "ul.warning li"))
    assert ("GPUs" in texts(browser, "td")) and bool(texts(browser, "tr.marked")) == (machines > 1)


def brightness(browser, style):
    colour = browser.evaluate(f"getComputedStyle(document.body).{style}")
    return sum(map(int, re.findall(r"\d+", colour)[:3])) / 3


def test_the_decision_fits_a_phone_in_dark_mode(browser, tmp_path):
    runs = [write_run(tmp_path / "a", "a40"), write_run(tmp_path / "b", "a100", 2, gpu=GPUS[1])]
    metrics = {"deviceScaleFactor": 1, "mobile": False}
    dark = [{"name": "prefers-color-scheme", "value": "dark"}]
    browser.call("Emulation.setDeviceMetricsOverride", width=390, height=800, **metrics)
    browser.call("Emulation.setEmulatedMedia", features=dark)
    try:
        page = open_page(browser, tmp_path, "compare", *runs, "--price=a40=4", "--price=a100=9")
        assert brightness(browser, "backgroundColor") < 50 and brightness(browser, "color") > 200
        browser.visit(page)
        assert texts(browser, "details[open]") == []
        assert "Throughput" in texts(browser, "details > summary > h2")
        assert "cheaper" in texts(browser, "ul.decision")[0]
        assert (
            browser.evaluate("document.querySelector('.bars').getBoundingClientRect().bottom") < 800
        )
    finally:
        browser.call("Emulation.setDeviceMetricsOverride", width=1100, height=900, **metrics)
        browser.call("Emulation.setEmulatedMedia", features=[])


def test_scaling_is_drawn(browser, tmp_path):
    folders = write_machines(tmp_path, 2, sweep={"world_size": [1, 2, 4, 8]})
    open_page(browser, tmp_path, "compare", *folders)
    assert len(texts(browser, '[aria-label="efficiency (%)"] circle')) == 8


@pytest.mark.parametrize(
    "ranks, steps", [(2, 100), (8, 1000), pytest.param(256, 10_000, marks=pytest.mark.long)]
)
def test_a_single_stall_stands_out_in_the_heat_map(browser, tmp_path, ranks, steps):
    rank, step = ranks * 2 // 3, steps * 7 // 9
    run = write_run(tmp_path / "run", "box", world_size=ranks, steps=steps, stall=(rank, step, 900))
    open_page(browser, tmp_path, "report", run)
    hot = texts(browser, '[aria-label^="heat map"] rect[fill="#3d0a02"] title')
    assert len(hot) == 1 and hot[0].startswith(f"rank {rank}, step {step}: 1,0")
    shutil.rmtree(run)


def test_one_rank_has_no_heat_map_and_its_stall_is_in_the_histogram(browser, tmp_path):
    run = write_run(tmp_path / "run", "box", world_size=1, steps=100, stall=(0, 77, 900))
    open_page(browser, tmp_path, "report", run)
    assert texts(browser, '[aria-label^="heat map"]') == []
    longest = texts(browser, '[aria-label^="histogram"] rect title')[-1]
    assert longest.startswith("1,0") and longest.endswith(": 1 step")


def test_one_result_fits_a_phone_and_its_details_are_folded(browser, tmp_path):
    metrics = {"deviceScaleFactor": 1, "mobile": False}
    browser.call("Emulation.setDeviceMetricsOverride", width=390, height=800, **metrics)
    try:
        browser.visit(open_page(browser, tmp_path, "report", REPO / "tests/formats/1/h100"))
        assert "The data loader is too slow" in texts(browser, "ul.decision")[0]
        assert texts(browser, "body > h2") == ["Findings", "Main figures"]
        assert "Machine" in texts(browser, "details:not([open]) > summary > h2")
        assert "7.22 ms (19%)" in texts(browser, ".bars span")
        assert browser.evaluate("document.querySelector('dl').getBoundingClientRect().bottom") < 800
    finally:
        browser.call("Emulation.setDeviceMetricsOverride", width=1100, height=900, **metrics)


def test_labels_stay_text(browser, tmp_path):
    label = "\"></title></svg><script>console.error(1)</script><img src='x.png'>&amp;"
    notes = {"warnings": [label], "caveats": [label], "precision_effective": label}
    runs = [
        write_run(tmp_path / "a", label, fields=notes, data=label),
        write_run(tmp_path / "b", "=1+1"),
    ]
    for arguments in (["report", runs[0]], ["compare", *runs]):
        open_page(browser, tmp_path, *arguments)
        assert texts(browser, "script, img") == []
        assert label in texts(browser, "ul.conclusion")[0]


def test_the_checks_notice_planted_faults(browser, tmp_path):
    page = open_page(browser, tmp_path, "report", write_run(tmp_path / "run", "box"))
    faults = '<script>console.error("planted")</script><img src="absent.png"></body>'
    guarded = page.read_text().replace("</body>", faults)
    page.write_text(guarded)
    assert any("Content Security Policy" in error for error in browser.visit(page).errors)

    page.write_text(re.sub(r"<meta http-equiv[^>]*>", "", guarded))
    visit = browser.visit(page)
    assert any("planted" in error for error in visit.errors)
    assert visit.requests == [(tmp_path / "absent.png").as_uri()]

"""The pages of `fleet` and `trend`, in Chromium at the width of a phone."""

import pytest
from browser import Browser, Visit
from fake_fleets import fleet, host_result, nights, save
from fake_results import ddpbench

NAME = "</title></svg><img src=x>"
FIRST_CHART_IS_ON_SCREEN = """
[...document.querySelectorAll('figure:first-of-type *')].every(part => {
  const box = part.getBoundingClientRect();
  return box.right <= innerWidth && box.bottom <= innerHeight;
}) && !!document.querySelector('figure')"""


@pytest.mark.long
def test_the_answer_and_the_whole_chart_are_on_the_first_screen(tmp_path):
    save(tmp_path / "fleet", fleet(5) | {"odd": host_result(NAME, 0.88)})
    history = nights([1] * 5 + [0.9] * 3, noise=0)
    save(tmp_path / "trend", {name: each | {"label": NAME} for name, each in history.items()})
    browser = Browser(tmp_path / "profile")
    try:
        phone = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        browser.call("Emulation.setDeviceMetricsOverride", **phone)
        for command, status, answer in [("fleet", 3, NAME + " is 12%"), ("trend", 0, "fell by")]:
            page = tmp_path / f"{command}.html"
            ddpbench(command, tmp_path / command, "--out", page, status=status)
            assert browser.visit(page) == Visit(errors=[], requests=[])
            assert answer in browser.evaluate("document.querySelector('li').textContent")
            assert browser.evaluate("document.images.length") == 0
            assert browser.evaluate(FIRST_CHART_IS_ON_SCREEN)
    finally:
        browser.close()

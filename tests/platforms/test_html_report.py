"""The HTML report in a real browser."""

import pytest
from playwright.sync_api import sync_playwright

from hookwright.conformance.reports.html import render
from tests.conformance.test_html_report import MARKUP, hostile_report, sender_report
from tests.support import program


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium")).new_page()


def test_hostile_text_is_shown_and_nothing_is_fetched(page, tmp_path):
    (tmp_path / "report.html").write_text(render(hostile_report()), encoding="utf-8")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    assert MARKUP in page.locator("pre").first.inner_text()
    assert (len(requests), page.locator("script, img").count()) == (1, 0)


def test_a_punctual_retry_is_drawn_inside_its_window_even_on_a_phone(page, tmp_path):
    page.set_viewport_size({"width": 380, "height": 800})
    page.set_content(render(sender_report(tmp_path)[1]))
    row = page.locator(".row", has_text="always-failing")
    window, retry = row.locator(".due").first.bounding_box(), row.locator(".mark").nth(1).bounding_box()
    assert window["x"] < retry["x"] < window["x"] + window["width"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 380

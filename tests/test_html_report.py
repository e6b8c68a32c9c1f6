"""The HTML report, in Chromium. The screenshots go to build/."""

import pytest

from support import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]


def test_the_report_fits_a_phone_screen(box, browser, environment):
    box.write("rows.csv", "a,b\n" + "1,2\n" * 30)
    cells = ["import csv, numpy as np\nrows = list(csv.reader(open('rows.csv')))", "np.array([rows[1], [1]])"]
    box.capture(*cells, python=environment("numpy==2.2.6", versions=["3.10"]))
    box.run("bisect", "bug.tgz", "--package", "numpy", "--good", "1.22", "--confirm", "1", "--record")
    box.run("export", "bug.tgz", "--format", "html", "-o", "report.html")
    script = box.run("export", "bug.tgz", "--format", "script").stdout
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto((box.folder / "report.html").as_uri())
    page.screenshot(path=ROOT / "build" / "report-390.png", full_page=True)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    first_bad = page.get_by_text("first bad", exact=True).bounding_box()
    assert first_bad["x"] + first_bad["width"] <= 390
    code = page.locator("pre.copy").first
    code.click()
    assert page.evaluate("getSelection().toString()").strip() == script.strip()
    assert page.locator("a[href^='https://']").count() > 0


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_triage_answers_are_visible_on_a_phone_without_scrolling(box, browser, index, environment, scheme):
    box.capture("import toy", "toy.fit()", python=environment("toy==3.0.0", index=index))
    box.run("triage", "bug.tgz", "--record")
    box.run("export", "bug.tgz", "-o", "report.html")
    page = browser.new_page(viewport={"width": 390, "height": 800}, color_scheme=scheme)
    page.goto((box.folder / "report.html").as_uri())
    page.screenshot(path=ROOT / "build" / f"report-triage-390-{scheme}.png", full_page=True)
    cells = [cell.bounding_box() for cell in page.locator("td").all()]
    assert max(cell["x"] + cell["width"] for cell in cells) <= 390
    for answer in ("Reproduces: yes", "Since: toy 2.10.", "Fixed: yes. toy 3.1.0"):
        place = page.locator("p", has_text=answer).bounding_box()
        assert place["x"] + place["width"] <= 390
        assert place["y"] + place["height"] <= 800
    page.set_viewport_size({"width": 1000, "height": 800})
    page.screenshot(path=ROOT / "build" / f"report-triage-{scheme}.png", full_page=True)

"""The report and the demo in a real browser. Screenshots stay in the test's folder."""

import json
import os
import shutil

import pytest

import vltk
from tests import questions
from tests.helpers import read_rows

webdriver = pytest.importorskip("selenium.webdriver")
waiting = pytest.importorskip("selenium.webdriver.support.wait")


@pytest.fixture(scope="module")
def chromium():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("chromium and chromedriver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"performance": "ALL"})
    flags = ["headless", "disable-gpu", "disable-background-networking", "window-size=1200,1500"]
    flags += ["host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "no-proxy-server"]
    for flag in flags + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


@pytest.fixture
def browser(chromium):
    chromium.get("about:blank")
    chromium.get_log("performance")
    yield chromium
    events = [json.loads(entry["message"])["message"] for entry in chromium.get_log("performance")]
    asked = [e["params"]["request"]["url"] for e in events if e["method"].endswith("WillBeSent")]
    own = ("file:", "data:", "blob:", "http://127.0.0.1:")
    assert asked and not [address for address in asked if not address.startswith(own)]


@pytest.mark.parametrize("fixture", ["trained", "extractor", "spotter"])
def test_a_report_shows_its_curves_and_pictures_offline(browser, fixture, request):
    run = request.getfixturevalue(fixture)
    browser.get((run.folder / "report.html").as_uri())
    widths = browser.execute_script("return [...document.images].map(each => each.naturalWidth)")
    assert len(widths) >= 7 and min(widths) > 50
    assert browser.find_elements("css selector", "svg polyline")
    titles = [each.text for each in browser.find_elements("css selector", "figcaption b")]
    scores = [float(title.rpartition(" ")[2]) for title in titles]
    assert scores[0] == max(scores) and scores[4] == min(scores)
    browser.save_screenshot("report.png")


@pytest.fixture
def answerer(signs):
    return vltk.train(questions.tiny_recipe(signs), {"data.words": "none"})


@pytest.mark.parametrize("fixture", ["trained", "extractor", "spotter", "answerer"])
def test_the_demo_shows_what_predict_gives(browser, fixture, request, monkeypatch):
    gradio = pytest.importorskip("gradio")
    monkeypatch.setenv("GRADIO_SERVER_NAME", "127.0.0.2")  # settings of the user's must not count
    run = request.getfixturevalue(fixture)
    samples, task = run.recipe["data"]["root"], run.recipe["task"]
    image = os.path.join(os.path.dirname(samples), read_rows(samples)[0]["image"])  # noqa: PTH118, PTH120
    question = "<b>Which?</b>" if task == "vqa" else None
    expected = vltk.TASKS.get(task)().describe(run.model.predict(image, question=question))
    address = vltk.demo(run.folder, block=False)

    def element(selector):
        return waiting.WebDriverWait(browser, 60).until(
            lambda b: b.find_element("css selector", selector)
        )

    try:
        assert address.startswith("http://127.0.0.1:")
        browser.get(address)
        if question:
            element("#asked textarea, #asked input").send_keys(question)
        element("input[type=file]").send_keys(image)
        element("#drawing img")
        assert (
            element("#result textarea")
            .get_attribute("value")
            .startswith(expected.replace("\n  ", "\n"))
        )
        browser.save_screenshot("demo.png")
    finally:
        gradio.close_all(verbose=False)

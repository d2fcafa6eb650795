"""The page in a real Chromium, on synthetic recordings.

Without a Chromium on PATH or from Playwright, these are skipped, unless EARMARK_REQUIRE_BROWSER=1.
"""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import sounds
from playwright.sync_api import Error, expect, sync_playwright
from review_server import PATIENCE, review, table_rows, until, write_takes

import earmark
from earmark.labels.data import REVIEW_TABLE

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
CURRENT = ".card[aria-current=true]:visible"
expect.set_options(timeout=1000 * PATIENCE)


def launch(chromium):
    for path in filter(None, map(shutil.which, BROWSERS)):
        with suppress(Error):
            return chromium.launch(executable_path=path)
    with suppress(Error):
        return chromium.launch()
    with suppress(Error, subprocess.TimeoutExpired):
        install = [sys.executable, "-m", "playwright", "install", "--only-shell", "chromium"]
        subprocess.run(install, capture_output=True, timeout=300, check=False)
        return chromium.launch()
    give_up = pytest.fail if os.environ.get("EARMARK_REQUIRE_BROWSER") == "1" else pytest.skip
    return give_up("the browser tests need Chromium, and none could be found or installed")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright.chromium)


@pytest.fixture
def visit(browser):
    """Opens a tab. A script error, or a request to anywhere else, fails the test."""
    faults = []
    with browser.new_context(viewport={"width": 1366, "height": 700}) as context:

        def open_tab(server):
            page = context.new_page()
            own = (server.address, "blob:")
            page.on("pageerror", faults.append)
            page.on("request", lambda one: one.url.startswith(own) or faults.append(one.url))
            page.goto(server.address)
            drawn(page)
            return page

        yield open_tab
    assert not faults


def drawn(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    expect(page.locator("#spectrogram")).to_have_attribute("aria-busy", "false")


def scene(page, expression):
    return page.evaluate(f"import('./scene.js').then(({{scene}}) => {expression})")


def point(page, time, hertz):
    corner = page.locator("#spectrogram").bounding_box()
    x, y = scene(page, f"[scene.port.x({time}), scene.port.y({hertz})]")
    return corner["x"] + x, corner["y"] + y


def drag(page, start, end):
    page.mouse.move(*point(page, *start))
    page.mouse.down()
    page.mouse.move(*point(page, *end), steps=2)
    page.mouse.up()


def press(page, *keys):
    """Each key once the change before it has been saved, as a person would."""
    for key in keys:
        page.keyboard.press(key)
        expect(page.locator("#saved")).not_to_have_attribute("data-state", "saving")


def name(page, label, key="Enter"):
    page.keyboard.press(key)
    page.locator("#class-name").fill(label)
    press(page, "Enter")


def test_from_one_mark_to_a_model_with_a_threshold(visit, tmp_path):
    truth, table = write_takes(tmp_path, 12), tmp_path / REVIEW_TABLE

    def judge(page):
        card = page.locator(CURRENT).evaluate("card => ({...card.dataset})")
        middle = (float(card["onset"]) + float(card["offset"])) / 2
        events = truth[card["recording"]]
        is_right = any(on <= middle <= off and label == card["label"] for on, off, label in events)
        press(page, "y" if is_right else "n")
        return "yes" if is_right else "no"

    with review(tmp_path) as server:
        page = visit(server)
        expect(page.get_by_text("Drag a box around one sound")).to_be_visible()
        onset, offset, _ = next(event for event in truth["take0.wav"] if event[2] == "chirp")
        drag(page, (onset, 4000), (offset, 1200))
        name(page, "chirp")
        [row] = table_rows(table)
        edges = [float(row[key]) for key in ("onset", "offset", "low_freq", "high_freq")]
        assert edges[:2] == pytest.approx([onset, offset], abs=0.02)
        assert edges == [round(edge, 4) for edge in edges]
        assert edges[2:] == pytest.approx([1200, 4000], abs=30)

        page.get_by_role("button", name="Judge the suggestions").click()
        expect(page.locator(f"{CURRENT} canvas")).to_be_visible()
        press(page, "Space")
        expect(page.locator(".playhead:visible")).to_have_count(1)
        press(page, "u")
        name(page, "owl", "c")
        said = [(row["event_label"], row["present"]) for row in table_rows(table)[1:]]
        assert said == [("chirp", "unsure"), ("chirp", "no"), ("owl", "yes")]
        press(page, "z", "z")
        assert len(table_rows(table)) == 1
        onset = float(page.locator(CURRENT).get_attribute("data-onset"))
        press(page, "o")
        expect(page.locator("#actions")).to_contain_text("Back")
        assert scene(page, f"scene.port.start <= {onset} && {onset} < scene.port.stop")
        press(page, "Escape")
        answers = [judge(page) for _ in range(4)]
        assert [row["present"] for row in table_rows(table)[1:]] == answers
        expect(page.locator(".card .answer:visible")).to_have_count(4)

        serial = server.settled()["search"]["serial"]
        assert serial > 1
        expect(page.locator("#phase")).to_have_text("Model up to date")
        press(page, "p")
        answers = [judge(page) for _ in range(6)]
        sample = [(row["present"], row["sampled"]) for row in table_rows(table)[5:]]
        assert sample == [(answer, "yes") for answer in answers]
        expect(page.locator("#estimate")).to_contain_text("%")
        press(page, "+", "+", "+", "z")
        page.reload()
        expect(page.locator("#threshold-value")).to_have_text("0.60")
        state = server.get("state")
        assert (state["search"]["serial"], state["phase"], state["unlearned"]) == (
            serial,
            "idle",
            0,
        )

        press(page, "e")
        saved = {}
        for caption in ("Model", "Table of events"):
            with page.expect_download() as download:
                page.get_by_role("button", name=caption, exact=True).click()
            saved[caption] = Path(download.value.path())
    model, events = earmark.load(saved["Model"]), table_rows(saved["Table of events"])
    assert model.thresholds == {"chirp": 0.6}
    assert not any(mark.sampled for one in model.fitted.recordings() for mark in one.annotation)
    assert model.detect(tmp_path).onset.tolist() == [float(row["onset"]) for row in events]
    chirps = [(take, on) for take, own in truth.items() for on, _, label in own if label == "chirp"]
    found = [(Path(row["filename"]).name, float(row["onset"])) for row in events]
    hits = sum(any(a == b and abs(x - y) < 0.2 for b, y in found) for a, x in chirps)
    assert hits >= 0.8 * max(len(chirps), len(found))


@pytest.fixture
def fixed_model(model_file):
    """Its method cannot learn more, so the tests of marking wait for no training."""
    return "--model", model_file


def test_marks_are_moved_renamed_deleted_and_undone(visit, tmp_path, fixed_model):
    sounds.write(tmp_path / "a.wav", np.random.default_rng(0).normal(0, 0.01, 160_000))
    table = tmp_path / REVIEW_TABLE

    def saved():
        expect(page.locator("#saved")).to_have_attribute("data-state", "saved")
        rows = table_rows(table)
        return [
            (round(float(r["onset"]), 1), round(float(r["offset"]), 1), r["event_label"])
            for r in rows
        ]

    with review(tmp_path, *fixed_model) as server:
        page = visit(server)
        drag(page, (2, 6000), (3, 4000))
        name(page, "dog")
        page.mouse.click(*point(page, 2.5, 5000))
        drag(page, (2.5, 5000), (3.5, 5000))
        assert saved() == [(3, 4, "dog")]
        drag(page, (4, 5000), (5, 5000))
        assert saved() == [(3, 5, "dog")]
        name(page, "wolf")
        assert saved() == [(3, 5, "wolf")]
        page.mouse.click(*point(page, 4, 5000))
        press(page, "Delete")
        assert saved() == []
        press(page, "z", "z", "z", "Shift+Z")
        assert saved() == [(3, 5, "dog")]

        # By the keyboard alone.
        press(page, "Escape", "b", *["ArrowRight"] * 20, *["Shift+ArrowRight"] * 10, "1")
        assert saved()[1] == (5.5, 7, "beep")
        press(page, "+", "ArrowRight", "k")
        assert saved()[2] == (5, 10, "") and table_rows(table)[2]["present"] == "no"
        press(page, "]", "f")
        assert scene(page, "[scene.port.span, scene.port.band]") == [10, 8000]
        page.mouse.move(*point(page, 8, 1000))
        page.mouse.wheel(0, -400)
        until(lambda: scene(page, "scene.port.span") < 5)
        assert scene(page, "(8 - scene.port.start) / scene.port.span") == pytest.approx(
            0.8, abs=0.01
        )


def test_a_second_tab_a_reload_an_editor_and_a_kill_lose_nothing(visit, tmp_path, fixed_model):
    markup = "<img src=x onerror=alert(1)>"
    sounds.write(tmp_path / f"{markup}.wav", np.random.default_rng(0).normal(0, 0.01, 160_000))
    (tmp_path / f"{markup}.txt").write_text("8\t9\tfrog\n")
    table = tmp_path / REVIEW_TABLE

    def shown(page, *labels):
        marks = "scene.boxes.filter(box => box.kind == 'mark').map(box => box.label)"
        until(lambda: scene(page, marks) == list(labels))

    with review(tmp_path, *fixed_model) as server:
        first, second = visit(server), visit(server)
        drag(first, (1, 6000), (2, 4000))
        name(first, markup)
        older = table.read_text()
        drag(second, (3, 6000), (4, 4000))
        name(second, "cat")
        shown(first, markup, "cat", "frog")
        second.reload()
        shown(second, markup, "cat", "frog")
        second.close()
        expect(first.locator("#classes")).to_contain_text(markup)
        expect(first.locator("#name")).to_have_text(f"{markup}.wav")
        assert first.locator("img").count() == 1
        first.mouse.click(*point(first, 8.5, 5000))
        expect(first.locator("#actions")).to_contain_text("can only be changed in its file")

        table.write_text(f"{older}{markup}.wav\t5\t6\towl\n")
        first.get_by_role("button", name="Put them back").click()
        shown(first, markup, "cat", "owl", "frog")

        server.kill()
        expect(first.locator("#gone")).to_be_visible()
        drag(first, (6.5, 6000), (7, 4000))
        name(first, "late")
        expect(first.locator("#saved")).to_have_text("Not saved")
    assert [row["event_label"] for row in table_rows(table)] == [markup, "owl", "cat"]

"""The dashboard in Chromium, against real servers."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.redis_servers import RedisServer, events_key
from tests.servers import Server, eventually
from tests.service.dashboard.streams import clicks

MARKUP = "<img src=x onerror=alert(1)>"


def region(page, title):
    return page.get_by_role("region", name=title, exact=True)


def picture(page, chart):
    canvas = page.get_by_role("img", name=chart, exact=True).locator("canvas")
    return canvas.evaluate("canvas => canvas.toDataURL()")


def confirm(page, button, verb):
    page.get_by_role("button", name=button).click()
    page.get_by_role("dialog").get_by_role("button", name=verb).click()
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_the_overview_leads_to_charts_that_change_as_events_arrive(page, server, name):
    server.create(name)
    server.many(name, "learn", clicks(400))
    page.goto(server.url)
    page.get_by_role("searchbox").fill(name)
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator("tbody tr")).to_contain_text(re.compile("Healthy.*better than majority"))
    page.get_by_role("link", name=name).press("Enter")

    charts = ["Log loss over the model's life", "Accuracy over the model's life", "ROC"]
    before = {chart: picture(page, chart) for chart in charts}
    page.wait_for_timeout(1500)
    assert before == {chart: picture(page, chart) for chart in charts}
    server.many(name, "learn", clicks(300, seed=1, flipped=True))
    expect(page.locator(".tiles")).to_contain_text("Events700")
    eventually(lambda: all(picture(page, chart) != before[chart] for chart in charts))


def test_a_check_is_run_and_read(page, server, name):
    server.create(name, learner="logistic")
    server.many(name, "learn", clicks(1000))
    page.goto(f"{server.url}/#/models/{name}")
    check = region(page, "Batch check")
    check.get_by_role("button", name="Run a check").click()
    expect(check).to_contain_text("Largest weights", timeout=300_000)
    expect(check).to_contain_text(server.show(name, "check")["verdict"])
    expect(check.get_by_role("row", name="Batch, retrained")).to_contain_text(" to ")
    expect(check.get_by_role("img", name="Regret").locator("canvas")).to_be_visible()


def test_saving_promoting_and_rolling_back_each_ask_first(page, server, name):
    def champion():
        return server.call("GET", f"/models/{name}")["learner"]

    server.create(name, learner="logistic", challengers={"fast": "perceptron"})
    server.many(name, "learn", clicks(300))
    page.goto(f"{server.url}/#/models/{name}")
    page.get_by_role("button", name="Promote fast").press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("not been proven better")
    page.keyboard.press("Escape")
    assert champion() == "logistic"

    confirm(page, "Save a version", "Save")
    confirm(page, "Promote fast", "Promote")
    assert champion() == "perceptron"
    expect(region(page, "Alarms and changes")).to_contain_text("Promotion of fast over original")
    confirm(page, "Roll back to version 1", "Roll back")
    assert champion() == "logistic"
    expect(region(page, "Alarms and changes")).to_contain_text("Rollback to version 1")


def test_users_names_and_values_stay_text(page, server, name):
    server.create(name, "multiclass")
    events = [
        {"x": {MARKUP: i % 2, "c": MARKUP}, "y": [MARKUP, "__proto__"][i % 2]} for i in range(50)
    ]
    server.many(name, "learn", [*events, {"x": MARKUP, "y": 1}])
    page.goto(f"{server.url}/#/models/{name}")
    page.get_by_label("Features, as JSON").fill(json.dumps({MARKUP: 0}))
    page.get_by_role("button", name="Predict").click()
    for title in ("Top features", "Confusion", "Recent rejects", "Try a prediction"):
        expect(region(page, title).locator("table")).to_contain_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_each_task_fits_a_dark_phone_from_before_its_first_event(page, server, name, task):
    server.create(name, task)
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    page.goto(f"{server.url}/#/models/{name}")
    expect(region(page, "Over time")).to_contain_text("begin with the first labelled event")
    server.many(name, "learn", [{"x": {"long" * 50: i % 2}, "y": i % 2} for i in range(30)])
    chart = "Residuals" if task == "regression" else "Calibration"
    expect(region(page, chart).locator("canvas")).to_be_visible()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_api_reference_needs_no_other_host(page, server):
    policy = page.goto(f"{server.url}/docs").headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    page.get_by_text("/models/{name}/learn", exact=True).click()
    expect(page.get_by_role("button", name="Try it out")).to_be_visible()


def test_a_gap_in_the_log_and_a_store_that_is_down_are_told_in_words(page):
    with RedisServer() as redis, Server("--redis", redis.url) as server:
        server.create("clicks")
        server.many("clicks", "learn", clicks(10))
        page.goto(server.url)
        redis.delete(events_key("clicks"))
        expect(page.locator("tbody tr")).to_contain_text("Gap in the log")
        redis.kill()
        expect(page.get_by_text("Store degraded")).to_be_visible()
        scraped = server.get("/metrics").text
        assert "headrace_store_degraded 1.0" in scraped
        assert 'headrace_log_gaps{model="clicks"} 1.0' in scraped
        page.close()


def test_it_asks_for_a_token_and_says_when_the_connection_is_lost(page, complaints, tmp_path):
    def sign_in(token):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")

    env = {"HEADRACE_TOKEN": "may-do-everything", "HEADRACE_READ_TOKEN": "may-only-look"}
    with Server("--data", tmp_path, env=env) as server:
        for path in ("/overview", "/metrics"):
            assert server.get(path, headers={"authorization": ""}).status_code == 401
        page.goto(server.url)
        sign_in("wrong")
        expect(page.get_by_text("not one of this server")).to_be_visible()
        sign_in("may-only-look")
        expect(page.locator("pre")).to_contain_text(f"-X PUT {server.url}/models/clicks")
        server.create("clicks")
        page.get_by_role("link", name="clicks").click()
        expect(page.get_by_role("button", name="Save a version")).to_be_disabled()
        page.get_by_role("button", name="Sign out").click()
        sign_in("may-do-everything")
        expect(page.get_by_role("button", name="Save a version")).to_be_enabled()
        assert complaints == []

        server.kill()
        expect(page.get_by_text("Connection lost")).to_be_visible()
        server.start()
        expect(page.get_by_text("Connection lost")).to_be_hidden()
        page.close()
    assert all("Failed to load resource" in complaint for complaint in complaints)
    complaints.clear()

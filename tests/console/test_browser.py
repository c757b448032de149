"""The console in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.agents import tool
from tests.support.script import Say, call
from tests.support.values import card, token

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")

HOSTILE = (
    "</pre></textarea></title>\"'><img id=planted src=/x onerror=alert(1)><script>alert(1)</script>{{7*7}}"
)
_OFFLINE = [
    *("--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
]


@pytest.fixture
def browse():
    """Opens a signed-in tab. Its pages may ask for nothing outside the console, and break no rule."""
    faults = []

    def browse(proxy, key, **options):
        tab = browser.new_context(base_url=proxy.origin, **options).new_page()
        inside = f"{proxy.origin}/console"
        tab.on("request", lambda sent: sent.url.startswith(inside) or faults.append(sent.url))
        tab.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
        tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        tab.goto("/console")
        tab.get_by_label("Admin key").fill(key)
        tab.get_by_role("button", name="Sign in").click()
        expect(tab.get_by_role("heading", name="Overview")).to_be_visible()
        return tab

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_OFFLINE)
        yield browse
        browser.close()
    assert not faults


def test_hostile_text_stays_text_on_every_page(start, provider, make_agent, browse):
    proxy, name = start(admin_key="a key for this test"), f"tool{HOSTILE}"
    client = make_agent("chat", False, on=proxy, tools=[tool(name)], model=f"model{HOSTILE}")
    provider.will(lambda seen: Say(calls=[(name, {HOSTILE: token(seen.text, "k")})]), call("other"))
    client.say(f"message{HOSTILE}\u202e {card()} {'long' * 300}")
    client.tools = [tool("zebra")]
    client.answer(f"result{HOSTILE}")
    tab = browse(proxy, proxy.settings.admin_key)

    def shows(*texts):
        for text in texts:
            expect(tab.locator("main")).to_contain_text(text)
        assert tab.locator("#planted, script").count() == 0
        assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")

    shows(name, "removed between turns")
    tab.get_by_role("link", name="Requests", exact=True).click()
    tab.get_by_label("Model").fill(f"model{HOSTILE}")
    tab.get_by_role("button", name="Filter").click()
    shows("Clear", f"model{HOSTILE}")
    expect(tab.get_by_label("Model")).to_have_value(f"model{HOSTILE}")
    tab.locator("table a").first.click()
    shows(f"message{HOSTILE}\\u202e", f"result{HOSTILE}", f"calls {name}", f"model{HOSTILE}")
    tab.locator("pre a.token").first.click()
    shows(f"Tools that received it: {name}")
    tab.locator("[name=value]").fill(f"message{HOSTILE}")
    tab.get_by_role("button", name="Search").click()
    shows("This value left in the clear.")
    tab.get_by_role("link", name="Try the policy").click()
    tab.get_by_label("Text").fill(f"\n{HOSTILE} {card()}")
    tab.get_by_role("button", name="Try").click()
    shows(f"{HOSTILE} {token(provider.last.text, 'k')}")
    expect(tab.get_by_label("Text")).to_have_value(f"\n{HOSTILE} {card()}")
    tab.get_by_role("button", name="Sign out").click()
    expect(tab.get_by_label("Admin key")).to_be_visible()


def test_charts_are_drawn_in_light_and_dark_and_on_a_phone(start, make_agent, browse):
    proxy, colours = start(admin_key="a key for this test"), set()
    make_agent("chat", False, on=proxy).say(f"card {card()}")
    for scheme, width in (("light", 1440), ("dark", 390)):
        viewport = {"width": width, "height": 900}
        tab = browse(proxy, proxy.settings.admin_key, color_scheme=scheme, viewport=viewport)
        assert tab.locator("svg.kinds rect").bounding_box()["height"] > 100
        assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
        colours.add(tab.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(colours) == 2

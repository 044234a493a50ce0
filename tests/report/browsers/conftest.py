"""One `tab` in Chromium and in Firefox, so that each test here runs in both.

Playwright drives only its own build of Firefox, so the installed one is driven by WebDriver BiDi.
A test fails on any script error.
"""

import json
import os
import re
import shutil
import subprocess
import time
from base64 import b64decode
from contextlib import contextmanager, suppress

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

PATIENCE_S = 60


def eventually(found):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := found()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


class Tab:
    """What a user does, from a few things that each browser does in its own way."""

    def open(self, url):
        self.go("about:blank")
        self.go(url)
        self.until("document.querySelector('body.ready') !== null")

    def reload(self):
        self.open(self.js("location.href"))

    def until(self, expression):
        return eventually(lambda: self.js(expression))

    def texts(self, selector):
        return self.js(f"[...document.querySelectorAll({selector!r})].map(it => it.textContent)")

    def text(self, selector):
        return self.texts(selector)[0]

    def boxes(self, selector):
        found = f"[...document.querySelectorAll({selector!r})]"
        return self.js(f"{found}.map(it => it.getBoundingClientRect().toJSON())")

    def centres(self, selector):
        return [(b["x"] + b["width"] / 2, b["y"] + b["height"] / 2) for b in self.boxes(selector)]

    def click(self, selector):
        self.js(f"document.querySelector({selector!r}).scrollIntoView({{block: 'nearest'}})")
        self.drag(self.centres(selector)[:1])

    def plot(self, card):
        """Brings a figure into sight, and gives an expression for its plot once that is drawn."""
        found = f"document.querySelector({card!r})"
        self.js(f"{found}.scrollIntoView({{block: 'center'}})")
        self.until(f"{found}.classList.contains('drawn')")
        return f"{found}.querySelector('.plot')"


class ChromiumTab(Tab):
    def __init__(self, page):
        self.page, self.errors = page, []
        page.on("pageerror", lambda error: self.errors.append(error))

    def go(self, url):
        self.page.goto(url)

    def js(self, expression):
        return self.page.evaluate(expression)

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})

    def press(self, key):
        self.page.keyboard.press(key)

    def drag(self, points):
        self.page.mouse.move(*points[0])
        self.page.mouse.down()
        for point in points[1:]:
            self.page.mouse.move(*point)
        self.page.mouse.up()

    def double_click(self, point):
        self.page.mouse.dblclick(*point)

    def turn_wheel(self, point, pixels):
        self.page.mouse.move(*point)
        self.page.mouse.wheel(0, pixels)

    def download(self, selector, folder):
        with self.page.expect_download() as started:
            self.click(selector)
        started.value.save_as(path := folder / started.value.suggested_filename)
        return path

    def screenshot(self):
        return self.page.screenshot()


class FirefoxTab(Tab):
    def __init__(self, socket, downloads):
        self.socket, self.downloads, self.errors = socket, downloads, []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        while (reply := json.loads(self.socket.recv(PATIENCE_S)))["type"] == "event":
            if reply["params"]["type"] == "javascript" and reply["params"]["level"] == "error":
                self.errors.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]

    def act(self, device, *actions):
        source = {"type": device, "id": device, "actions": actions}
        self.send("input.performActions", context=self.context, actions=[source])

    def go(self, url):
        self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def js(self, expression):
        code = f"(async () => JSON.stringify(await ({expression}) ?? null))()"
        target = {"context": self.context}
        reply = self.send("script.evaluate", expression=code, target=target, awaitPromise=True)
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])

    def resize(self, width, height):
        size = {"width": width, "height": height}
        self.send("browsingContext.setViewport", context=self.context, viewport=size)

    def press(self, key):
        value = {"ArrowUp": "\ue013", "ArrowDown": "\ue015"}.get(key, key)
        self.act("key", *({"type": kind, "value": value} for kind in ("keyDown", "keyUp")))

    def drag(self, points, times=1):
        first, *rest = ({"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in points)
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        self.act("pointer", first, *[down, *rest, up] * times)

    def double_click(self, point):
        self.drag([point], times=2)

    def turn_wheel(self, point, pixels):
        x, y = map(round, point)
        self.act("wheel", {"type": "scroll", "x": x, "y": y, "deltaX": 0, "deltaY": pixels})

    def download(self, selector, folder):
        self.click(selector)
        [path] = eventually(
            lambda: [
                f for f in self.downloads.iterdir() if f.suffix != ".part" and f.stat().st_size
            ]
        )
        return folder / shutil.move(path, folder)

    def screenshot(self):
        return b64decode(
            self.send("browsingContext.captureScreenshot", context=self.context)["data"]
        )


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def display():
    """On Linux, Firefox has WebGL only with an X server, even when it is headless."""
    if not shutil.which("Xvfb"):
        yield {}
        return
    with running(["Xvfb", "-displayfd", "1"], stdout=subprocess.PIPE, text=True) as server:
        yield {"DISPLAY": f":{server.stdout.readline().strip()}"}


@pytest.fixture(scope="session")
def firefox_tab(tmp_path_factory, display):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        pytest.skip("needs Firefox on PATH")
    profile, downloads = map(tmp_path_factory.mktemp, ("profile", "downloads"))
    preferences = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
        "webgl.force-enabled": True,
    }
    lines = (f"user_pref({json.dumps(each)[1:-1]});\n" for each in preferences.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port=0"]
    log = profile / "log.txt"
    with log.open("w") as output, running(command, stderr=output, env=os.environ | display):
        address = eventually(lambda: re.search(r"(ws://\S+)\n", log.read_text()))[1]
        with connect(f"{address}/session", max_size=None, proxy=None) as socket:
            yield (tab := FirefoxTab(socket, downloads))
            with suppress(ConnectionClosed):
                tab.send("browser.close")


@pytest.fixture(scope="module")
def chromium_tab(chromium):
    return ChromiumTab(chromium.new_page())


@pytest.fixture(params=["chromium_tab", "firefox_tab"])
def tab(request):
    tab = request.getfixturevalue(request.param)
    tab.errors.clear()
    tab.resize(1280, 720)
    yield tab
    tab.go("about:blank")
    assert tab.errors == []

"""Chromium on the console. A test fails if its page throws, breaks the policy or runs markup."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import nearwise as nw
from tests.support.servers import in_process

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-first-run",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# A first call may compile its kernels.
expect.set_options(timeout=120_000)


@pytest.fixture(scope="session")
def browser():
    path = shutil.which("chromium")
    assert path, "these tests need `chromium` on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture(scope="session")
def web_server(tmp_path_factory):
    with in_process(tmp_path_factory.mktemp("console"), http="127.0.0.1:0") as server:
        yield server


@pytest.fixture(scope="session")
def python(web_server):
    with nw.connect(web_server.address, timeout=300) as client:
        yield client


@pytest.fixture
def page(browser, web_server):
    context = browser.new_context(
        base_url=f"http://{web_server.http_address}",
        permissions=["clipboard-read", "clipboard-write"],
    )
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    yield page
    assert page.locator("main img, main script, main b, dialog img").count() == 0
    context.close()
    assert not faults

"""A real Jupyter server on 127.0.0.1, and a real Chromium that opens notebooks in it."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

PATIENCE = 120  # Seconds for any one thing to happen, on a busy machine.
QUIET_BROWSER = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _address(server, runtime, log):
    """The server writes this file once it listens, on another port if the first was taken."""
    deadline = time.monotonic() + PATIENCE
    while server.poll() is None and time.monotonic() < deadline:
        for file in runtime.glob("jpserver-*.json"):
            if (text := file.read_text()).endswith("}"):
                return json.loads(text)["url"]
        time.sleep(0.1)
    pytest.fail(f"Jupyter did not start:\n{log.read_text()}")


@contextmanager
def jupyter_server(home, *arguments):
    """JupyterLab, started in the folder `home`. Gives its address and its token."""
    token = secrets.token_hex(16)
    config = {
        "ServerApp": {
            "ip": "127.0.0.1",
            "port": _free_port(),
            "allow_root": True,
            "jpserver_extensions": {"jupyter_lsp": False},
        },
        "IdentityProvider": {"token": token},
        "LabApp": {
            "open_browser": False,
            "news_url": None,
            "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
            "extension_manager": "readonly",
            "expose_app_in_browser": True,
        },
    }
    (home / "config.json").write_text(json.dumps(config))
    settings = home / "JUPYTER_CONFIG_DIR" / "labconfig"
    settings.mkdir(parents=True)
    no_news = {"disabledExtensions": {"@jupyterlab/apputils-extension:announcements": True}}
    (settings / "page_config.json").write_text(json.dumps(no_news))
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    log = home / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", f"--config={home / 'config.json'}", *arguments],
            cwd=home,
            env=os.environ | {name: str(home / name) for name in folders},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        yield _address(server, home / "JUPYTER_RUNTIME_DIR", log), token
    finally:
        server.terminate()  # It stops its kernels first.
        try:
            server.wait(30)
        except subprocess.TimeoutExpired:
            server.kill()


@contextmanager
def browser_page():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=QUIET_BROWSER
        )
        page = browser.new_page(viewport={"width": 1100, "height": 1100})
        page.set_default_timeout(1000 * PATIENCE)
        yield page
        browser.close()

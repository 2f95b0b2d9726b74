"""Every test of training works in a folder of its own."""

import pytest


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def pictures():
    """Ask for this to get a real `curve.png`. Drawing it takes half the time of a tiny run."""


@pytest.fixture(autouse=True)
def _no_pictures(request, monkeypatch):
    if "pictures" not in request.fixturenames:
        monkeypatch.setattr("agents.training.results._picture", lambda result: b"")

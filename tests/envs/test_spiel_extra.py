"""OpenSpiel is optional. The tests that need it are in tests/libraries."""

import importlib
import sys

import pytest


def test_without_openspiel_the_import_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspiel", None)
    monkeypatch.delitem(sys.modules, "fool_env.spiel", raising=False)
    with pytest.raises(ImportError, match=r"install round-fool\[spiel\]"):
        importlib.import_module("fool_env.spiel")

"""Sphinx's settings for `make docs`. The source folder is the repository's root."""

import sys
from importlib.metadata import version as installed_version
from pathlib import Path

sys.path.append(str(Path(__file__).parent))

project = "Round Fool"
release = installed_version("round-fool")

extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "navigation", "reference"]
root_doc = "docs/index"
include_patterns = [
    "README.md",
    "CHANGELOG.md",
    "docs/*.md",
    "docs/api/*.rst",
    "notebooks/*.ipynb",
    "examples/*.py",
    "agents/network/card_net.py",
]
exclude_patterns = [".*", "build", "runs"]  # Not to walk through them.
source_suffix = {
    ".md": "myst-nb",
    ".ipynb": "myst-nb",
    ".py": "myst-nb",
    ".rst": "restructuredtext",
}

myst_heading_anchors = 4
nb_execution_mode = "off"
# A widget needs a live kernel, so its stored text stands in for it.
nb_mime_priority_overrides = [("html", "application/vnd.jupyter.widget-view+json", None)]

default_role = "code"  # As in Markdown, which the docstrings follow.
smartquotes_action = "D"  # Dashes only: docstrings quote values, to be copied.
autodoc_default_options = {"members": True, "inherited-members": True}
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = project
html_static_path = ["static"]
html_css_files = ["site.css"]
html_js_files = ["site.js"]
html_extra_path = ["extra"]
html_copy_source = html_show_copyright = False

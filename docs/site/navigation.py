"""Make a site of pages that are written for the repository, and so have no Sphinx markup."""

import re
from pathlib import PurePosixPath
from typing import Any

from sphinx.application import Sphinx

_CONTENTS_PAGES = ("docs/index", "docs/api", "docs/examples")
# A search for one of these phrases finds its page before all others.
_KEYWORDS = {"docs/training": ("train your own network", "custom network")}
_SECTION = re.compile(r"^## (.*)\n", re.MULTILINE)
_LINK_THAT_STARTS_A_ROW = re.compile(r"^\| \[(.+?)\]\((.+?)\)", re.MULTILINE)


def _toctree(caption: str | None, text: str) -> str:
    links = _LINK_THAT_STARTS_A_ROW.findall(text)
    if not links:
        return ""
    options = [":hidden:", f":caption: {caption}"] if caption else [":hidden:"]
    entries = [
        f"{title.replace('`', '')} <{PurePosixPath(to).with_suffix('')}>" for title, to in links
    ]
    return "\n".join(["", "```{toctree}", *options, "", *entries, "```", ""])


def _with_toctrees(page: str) -> str:
    """The pages that its tables link to become its children, under their section's heading."""
    opening, *rest = _SECTION.split(page)
    sections = [(None, opening), *zip(rest[::2], rest[1::2], strict=True)]
    trees = "".join(_toctree(caption, text) for caption, text in sections)
    return opening + trees + page.removeprefix(opening)


def _prepare(app: Sphinx, name: str, source: list[str]) -> None:
    if name in _CONTENTS_PAGES:
        source[0] = _with_toctrees(source[0])
    elif name.startswith(("examples/", "agents/")):
        # A file of the package is linked from a sentence, and has no place in the navigation.
        header = "---\norphan: true\n---\n" if name.startswith("agents/") else ""
        source[0] = f"{header}# `{name}.py`\n\n````python\n{source[0]}````\n"
    for phrase in _KEYWORDS.get(name, ()):
        source[0] = f"```{{index}} ! {phrase}\n```\n{source[0]}"


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("source-read", _prepare)
    return {"parallel_read_safe": True}

"""Read and write users' files: whole or not at all, and within limits."""

import json
import os
import re
import secrets
import tempfile
from pathlib import Path
from typing import Any

from fool_env.errors import InputError, shown

StrPath = str | os.PathLike[str]

MAX_JSON_DEPTH = 32
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)


def _cannot(verb: str, path: StrPath, error: OSError) -> InputError:
    return InputError(f"cannot {verb} {path}: {error.strerror or error}")


def check_writable(path: StrPath, *, overwrite: bool) -> None:
    """Refuse a path before the work starts that would be written to it."""
    path = Path(path)
    try:
        if path.is_dir():
            raise InputError(f"cannot write {path}: it is a folder")
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists already; choose another name, or ask to overwrite it")
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise _cannot("write", path, error) from None


def write_atomically(path: StrPath, data: bytes | str) -> None:
    """Replace a file in one step. If anything fails, the old file stays whole."""
    content = data.encode() if isinstance(data, str) else data
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        if target.exists() and not target.is_file():  # A device or a pipe must not be replaced.
            target.write_bytes(content)
            return
        try:
            with draft.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise _cannot("write", path, error) from None


def read_bytes(path: StrPath, limit: int) -> bytes:
    try:
        with Path(path).open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > limit
            data = b"" if too_large else file.read(limit + 1)
    except OSError as error:
        raise _cannot("read", path, error) from None
    if too_large or len(data) > limit:
        raise InputError(f"{path} is too large: the limit is {limit:,} bytes")
    return data


def parse_json(data: bytes | str, source: StrPath, kind: str, version: int) -> dict[str, Any]:
    """Read a JSON object whose "format" is `kind` and whose "version" is at most `version`."""
    try:
        text = data if isinstance(data, str) else data.decode(json.detect_encoding(data))
        depth = 0
        for token in _STRING_OR_BRACKET.finditer(text):
            depth += (token[0] in "[{") - (token[0] in "]}")
            if depth > MAX_JSON_DEPTH:
                raise ValueError(f"it is nested more than {MAX_JSON_DEPTH} deep")
        document = json.loads(text)
    except ValueError as error:
        raise InputError(f"{source} is cut off or corrupt: {error}") from None
    if not isinstance(document, dict) or document.get("format") != kind:
        raise InputError(f"{source} is not a {kind} file")
    found = document.get("version")
    if type(found) is not int or found < 1:
        raise InputError(f"{source} is corrupt: its version is {shown(found)}")
    if found > version:
        raise InputError(
            f"{source} has format version {shown(found)}, which is newer than this release "
            f"can read ({version}); upgrade round-fool"
        )
    return document

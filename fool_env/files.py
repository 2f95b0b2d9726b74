"""Read and write users' files: whole or not at all, and within limits."""

import json
import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fool_env.errors import InputError, shown

StrPath = str | os.PathLike[str]

MAX_JSON_DEPTH = 32
_CHUNK_BYTES = 2**16
_LINE_END = re.compile(r"\r{1,2}\n|\r")
# A byte-order mark begins a file, and Ctrl-Z ends some files that were written on Windows.
_FILE_MARKS = re.compile("^[\ufeff\x1a]+|\x1a$", re.MULTILINE)
_RENAME_PAUSES = (0.01, 0.03, 0.1, 0.3, 0.6, 1.0)
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)


@contextmanager
def explained(verb: str, path: StrPath) -> Iterator[None]:
    """Turn whatever goes wrong with this path into one message."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"{shown(path)} is not a file's path")
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError) as error:  # A name with a null byte gives a ValueError.
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot {verb} {path}: {reason}") from None


def _file_to_replace(path: StrPath) -> Path | None:
    """The path with its links resolved, or None for a device or a pipe, which is not replaced."""
    if Path(path).is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if Path(path).exists():
        # A rename would replace even a read-only file.
        if not (os.access(path, os.W_OK) and Path(path).stat().st_mode & 0o222):
            raise InputError(f"cannot write {path}: it is read-only")
        if not Path(path).is_file():
            return None
    return Path(os.path.realpath(path))


def check_writable(path: StrPath, *, overwrite: bool) -> None:
    """Refuse a path that cannot be written, before the work that would fill it."""
    with explained("write", path):
        target = _file_to_replace(path)
        if target is None:
            return
        if target.exists() and not overwrite:
            raise InputError(
                f"{path} exists already; choose another name, or give --overwrite (overwrite=True)"
            )
        # Only a trial shows whether the disk takes the name: Windows refuses `?` and `*`.
        with TemporaryDirectory(prefix=".", dir=target.parent) as trial:
            Path(trial, target.name).touch()


def _rename(draft: Path, target: Path) -> None:
    """Retry, because Windows refuses while another program reads the target."""
    for pause in _RENAME_PAUSES:
        with suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(pause)
    try:
        draft.replace(target)
    except PermissionError as error:
        raise OSError(f"{error.strerror}. Is it open in another program?") from None


def _write_draft(draft: Path, target: Path, content: bytes) -> None:
    with draft.open("xb") as file:
        with suppress(OSError):  # There may be no old file, or no modes on this disk.
            shutil.copymode(target, draft)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def write_together(files: Mapping[Any, bytes]) -> None:
    """Replace several files, each atomically, once all the new contents are on the disk."""
    drafts: list[tuple[StrPath, Path, Path]] = []
    try:
        for path, content in files.items():
            with explained("write", path):
                if (target := _file_to_replace(path)) is None:
                    Path(path).write_bytes(content)
                    continue
                draft = target.with_name(f".{secrets.token_hex(6)}.partial")
                drafts.append((path, draft, target))
                _write_draft(draft, target, content)
        for path, draft, target in drafts:
            with explained("write", path):
                _rename(draft, target)
    finally:
        for _, draft, _ in drafts:
            with suppress(OSError):
                draft.unlink()


def write_atomically(path: StrPath, data: bytes | str) -> None:
    """Replace a file in one step. If anything fails, the old file stays whole."""
    with explained("write", path):
        write_together({path: data.encode() if isinstance(data, str) else data})


def read_bytes(path: StrPath, limit: int) -> bytes:
    """A file's content, or an `InputError` if it has more than `limit` bytes."""
    with explained("read", path), Path(path).open("rb") as file:
        # `read(n)` allocates n bytes at once, so ask for the real size. A pipe's size is 0.
        size = os.fstat(file.fileno()).st_size
        chunks = [file.read(size)] if size <= limit else []
        while size <= limit and (chunk := file.read(min(_CHUNK_BYTES, limit + 1 - size))):
            chunks.append(chunk)
            size += len(chunk)
    if size > limit:
        raise InputError(f"{path} is too large: the limit is {limit:,} bytes")
    return b"".join(chunks)


def normalise_lines(text: str) -> str:
    """End every line with LF alone, and drop the marks that joining files leaves between lines."""
    return _FILE_MARKS.sub("", _LINE_END.sub("\n", text))


def decode_text(data: bytes, source: StrPath) -> str:
    """The text of UTF-8, UTF-16 or UTF-32 bytes, with or without byte-order marks."""
    encoding = json.detect_encoding(data)
    try:
        return normalise_lines(data.decode(encoding))
    except UnicodeDecodeError as error:
        line = normalise_lines(data[: error.start].decode(encoding, "replace")).count("\n") + 1
        raise InputError(
            f"{source} is cut off or corrupt at line {line}, or is in an old code page; "
            "save it as UTF-8"
        ) from None


def read_text(path: StrPath, limit: int) -> str:
    """Read any text file of ours, of at most `limit` bytes. Its lines end with LF alone."""
    return decode_text(read_bytes(path, limit), path)


def parse_json(data: bytes | str, source: StrPath, kind: str, version: int) -> dict[str, Any]:
    """Read a JSON object whose "format" is `kind` and whose "version" is at most `version`."""
    text = data if isinstance(data, str) else decode_text(data, source)
    try:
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

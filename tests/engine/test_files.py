"""Files are written whole or not at all, and read within limits."""

import errno
import json
import os
import stat
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fool_env import InputError
from fool_env.files import check_writable, parse_json, read_bytes, read_text, write_atomically

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")
windows = pytest.mark.skipif(os.name != "nt", reason="needs Windows' rules for names")
HEAD = '{"format": "test", "version": 1'


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "old.txt"
    path.write_text("old")
    return path


def assert_untouched(path):
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


def test_a_file_is_replaced_only_when_the_new_one_is_on_disk(old, monkeypatch):
    seen = []
    monkeypatch.setattr(
        os, "fsync", lambda fd: seen.append((old.read_text(), os.fstat(fd).st_size))
    )
    write_atomically(old, "Туз")
    assert seen == [("old", 6)]
    assert old.read_bytes() == "Туз".encode()
    assert list(old.parent.iterdir()) == [old]


@pytest.mark.parametrize(
    ("error", "raised", "message"),
    [
        (OSError(errno.ENOSPC, "No space left"), InputError, "cannot write .*old.txt: No space"),
        (KeyboardInterrupt("stop"), KeyboardInterrupt, "stop"),
    ],
)
def test_a_failed_write_leaves_the_old_file_whole(old, monkeypatch, error, raised, message):
    def fail(fd):
        raise error

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised, match=message):
        write_atomically(old, b"new")
    assert_untouched(old)


def test_a_disk_that_fills_in_mid_write_leaves_the_old_file_whole(old):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, limits[1]))
    try:
        with pytest.raises(InputError, match="too large"):
            write_atomically(old, bytes(2**21))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert_untouched(old)


@pytest.mark.parametrize(
    "write", [lambda p: check_writable(p, overwrite=True), lambda p: write_atomically(p, "new")]
)
@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("", "folder"),
        ("missing/new.txt", "cannot write"),
        ("old.txt/new.txt", "cannot write"),
        ("long" * 100, "cannot write"),
        ("null\0byte", "null"),
        ("old.txt", "read-only"),
        pytest.param("why?.txt", "cannot write", marks=windows),
    ],
    ids=lambda text: repr(text[:16]),
)
def test_an_unwritable_path_is_refused_early_and_late(old, write, name, reason):
    old.chmod(0o444)
    with pytest.raises(InputError, match=reason):
        write(old.parent / name)
    assert_untouched(old)


def test_an_existing_file_is_overwritten_only_when_asked(old):
    with pytest.raises(InputError, match="exists already"):
        check_writable(old, overwrite=False)
    check_writable(old, overwrite=True)
    check_writable(old.with_name("new.txt"), overwrite=False)
    assert_untouched(old)


@posix
def test_links_and_permissions_survive(old):
    link = old.with_name("link")
    link.symlink_to(old)
    old.chmod(0o600)
    write_atomically(link, "new")
    assert link.is_symlink()
    assert (old.read_text(), stat.S_IMODE(old.stat().st_mode)) == ("new", 0o600)


@posix
def test_a_link_into_a_missing_folder_is_refused_early(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "missing" / "file")
    with pytest.raises(InputError, match="cannot write"):
        check_writable(tmp_path / "link", overwrite=True)


@posix
def test_a_pipe_is_written_to_and_not_replaced():
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb") as pipe:
        check_writable(f"/dev/fd/{writer}", overwrite=False)
        write_atomically(f"/dev/fd/{writer}", "new")
        os.close(writer)
        assert pipe.read() == b"new"


def test_reading_stops_at_the_limit(old):
    assert read_bytes(old, 3) == b"old"
    with pytest.raises(InputError, match="too large: the limit is 2 bytes"):
        read_bytes(old, 2)
    for path in (old.parent, old.with_name("missing"), Path("null\0byte")):
        with pytest.raises(InputError, match="cannot read"):
            read_bytes(path, 3)


def test_reading_takes_memory_by_the_size_of_the_file_and_not_by_the_limit(old):
    tracemalloc.start()
    try:
        assert read_bytes(old, 2**30) == b"old"
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\r\r\n"])
def test_joined_text_files_read_alike_in_any_encoding(old, encoding, line_end):
    part = f"AS Туз{line_end}".encode(encoding)
    old.write_bytes(part + part)
    assert read_text(old, 100) == "AS Туз\nAS Туз\n"


def test_an_old_code_page_is_refused_with_its_line(old):
    old.write_bytes("AS\r\nТуз".encode("cp1251"))
    with pytest.raises(InputError, match=r"old\.txt .* line 2.*save it as UTF-8"):
        read_text(old, 100)


@posix
def test_a_stream_of_unknown_size_stops_at_the_limit():
    reader, writer = os.pipe()
    with os.fdopen(reader), os.fdopen(writer, "wb", buffering=0) as pipe:
        pipe.write(bytes(100))
        with pytest.raises(InputError, match="too large"):
            read_bytes(f"/dev/fd/{reader}", 10)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (HEAD, "cut off or corrupt"),
        (b"", "cut off or corrupt"),
        (b"\xff\x80\x81", "cut off or corrupt"),
        ("[" * 100_000, "nested more than 32"),
        (HEAD + "9" * 5000 + "}", "cut off or corrupt"),
        ("[]", "not a test file"),
        ('{"format": "other", "version": 1}', "not a test file"),
        ('{"format": "test", "version": true}', "corrupt: its version is True"),
        ('{"format": "test", "version": 2}', "version 2, which is newer"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_bad_json_is_named_for_what_it_is(data, reason):
    with pytest.raises(InputError, match=f"^source .*{reason}"):
        parse_json(data, "source", "test", 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_brackets_in_text_are_not_nesting(encoding):
    document = {"format": "test", "version": 1, "note": '"\\' + "[" * 100}
    assert parse_json(json.dumps(document).encode(encoding), "source", "test", 1) == document


@given(st.binary() | st.text('[]{}",:\\1e-a ').map(lambda rest: f'{HEAD}, "x": {rest}}}'))
def test_any_json_is_read_or_refused(data):
    try:
        document = parse_json(data, "source", "test", 1)
    except InputError:
        return
    assert document == json.loads(data)


def test_a_rename_waits_for_a_program_that_has_the_file_open(tmp_path, monkeypatch):
    def replace_as_on_windows(draft, target):
        if readers:
            readers.pop()
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(draft, target)

    replace, path = Path.replace, tmp_path / "file"
    monkeypatch.setattr(Path, "replace", replace_as_on_windows)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    readers = [None] * 3
    write_atomically(path, "old")
    readers = [None] * 100
    with pytest.raises(InputError, match="open in another program"):
        write_atomically(path, "new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]

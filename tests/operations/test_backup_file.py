"""A file that is not a whole backup is refused with the cause, before anything is made."""

import gzip
import stat
from codecs import BOM_UTF8

import orjson
import pytest

from noema_app.recovery.backup_file import BackupFile, BackupHeading, KeyBlock, writing
from noema_app.recovery.restore_sources import from_backup
from noema_core.base.errors import NoemaError
from noema_core.log.commit import Message
from noema_core.sandbox.virtual_time import START
from tests.support.install import run_noema, users_environment

BLOCK = KeyBlock(id="block", keys=b"k" * 8192)


def commit(seq=1, version=1):
    event = {"id": "e", "type": "mind_paused", "version": version, "sealed": {"key": ["block", 0]}}
    data = orjson.dumps({"format": 1, "events": [event]})
    return Message(seq, "noema.log.0.atlas.gateway", "attempt", data)


def write(path, *entries, **heading):
    with writing(
        path, BackupHeading(made_at=START, **{"noema": "backup", "commits": 1} | heading)
    ) as add:
        for entry in entries:
            add(entry)
    return path


def checked(path):
    return from_backup(BackupFile(path), lambda *progress: None)


@pytest.fixture
def path(tmp_path):
    return write(tmp_path / "backup", commit(), BLOCK)


@pytest.mark.parametrize(
    "saved",
    [bytes, lambda data: BOM_UTF8 + data.replace(b"\n", b"\r\n"), bytes.rstrip],
    ids=["as written", "BOM and CRLF", "no last newline"],
)
def test_it_reads_back_whole(path, saved):
    path.write_bytes(saved(path.read_bytes()))
    assert list(BackupFile(path).entries()) == [commit(), BLOCK]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_cut_at_any_byte_is_refused(path):
    data = write(path, commit(), BLOCK.but(keys=b"k")).read_bytes()
    for length in range(len(data) - 1):
        path.write_bytes(data[:length])
        with pytest.raises(NoemaError, match=r"truncated|does not begin"):
            BackupFile(path)


@pytest.mark.processes
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:-200], "truncated"),
        (lambda data: data.replace(b"atlas", b"other"), "altered"),
        (lambda data: data + data, "altered"),
        (lambda data: data.replace(b'"version":1', b'"version":2'), "a newer Noema"),
        (gzip.compress, "compressed"),
        (lambda data: data.decode().encode("utf-16"), "UTF-8"),
    ],
)
def test_a_spoilt_file_is_refused_and_leaves_nothing(tmp_path, path, spoil, cause):
    path.write_bytes(spoil(path.read_bytes()))

    arguments = ("restore", path, "--data", tmp_path / "data")
    assert cause in run_noema(users_environment(tmp_path), *arguments, status=1).stderr
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("entries", "heading", "cause"),
    [
        ([commit(version=99), BLOCK], {}, "a newer Noema"),
        ([commit()], {}, "lacks the key block"),
        ([commit(2), BLOCK], {}, "commit 1 is not in its place"),
        ([commit(), BLOCK], {"commits": 2}, "holds 1 commits"),
        ([], {"noema": "ledger"}, "--ledger"),
    ],
)
def test_a_whole_file_that_cannot_be_restored_says_why(path, entries, heading, cause):
    with pytest.raises(NoemaError, match=cause):
        checked(write(path, *entries, **heading))


def test_a_write_that_fails_leaves_the_earlier_file_and_nothing_else(tmp_path, path):
    before = path.read_bytes()
    with pytest.raises(TypeError):
        write(path, commit(), Message(2, "subject", None, "no bytes"))
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before

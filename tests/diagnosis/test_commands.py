"""`noema diagnose --evidence` and `noema patterns`, on files as people save them."""

import gzip
import json

import pytest

from noema_core.base.errors import NoemaError
from tests.support.commands import run_here
from tests.support.shop_evidence import incident

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"]
SERIES = {"subject": "db", "metric": "up", "values": [[1, 1]]}


@pytest.fixture
def run(tmp_path):
    def run(command, content, *options):
        (file := tmp_path / "input").write_bytes(content)
        return run_here(None, None, *command.split(), file, *options)

    return run


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_diagnose_ranks_a_file_with_no_server(run, encoding):
    fields, cause = incident("dead", "a minute", seed=1)
    content = json.dumps(fields, indent=1).replace("\n", "\r\n").encode(encoding)

    found = json.loads(run("diagnose --evidence", content, "--json"))

    assert (found["conclusive"], found["causes"][0]["subject"]) == (True, cause)
    assert run("diagnose --evidence", content).startswith(f"The cause is {cause}.\n\n1. {cause} (")


@pytest.mark.parametrize(
    "point",
    [
        lambda time, value: [time * 1000, value],
        lambda time, value: [time, str(value)],
        lambda time, value: [f"1973-03-03T09:{time // 60 % 60:02}:{time % 60:02}Z", value],
    ],
    ids=["milliseconds", "values as Prometheus gives them", "ISO times"],
)
def test_other_spellings_of_points_give_the_same_answer(run, point):
    def answer(point):
        values = [
            point(time, int(time < 100_000_100)) for time in range(100_000_000, 100_000_130, 5)
        ]
        fields = {"at": 100_000_120, "series": [SERIES | {"values": values}]}
        return run("diagnose --evidence", json.dumps(fields).encode())

    assert answer(point) == answer(lambda *pair: pair)
    assert "It went down 20 s before the alert" in answer(point)


def test_with_no_evidence_it_says_so_and_what_was_not_read(run):
    shown = run("diagnose --evidence", b'{"at": 1, "alert": null, "unread": ["Loki is down."]}')

    assert shown == "Nothing stands out.\n\nLoki is down.\n"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"at": None}, "at: a time is"),
        ({"serie": []}, "serie"),
        ({"calls": [["a"]]}, "calls, item 1"),
        ({"series": [SERIES, SERIES | {"values": [[1, "x"]]}]}, "series, item 2, values: point 0"),
        ({"series": [{"subject": "db", "values": []}]}, "series, item 1, metric"),
        (
            {"logs": [{"subject": "db", "at": "2026-01-31 03:12", "line": ""}]},
            "logs, item 1, at.*zone",
        ),
    ],
)
def test_a_malformed_file_gets_a_message_that_names_the_field(run, fields, message):
    with pytest.raises(NoemaError, match=message):
        run("diagnose --evidence", json.dumps({"at": 1} | fields).encode())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"at": 1,\n', "not JSON.*line 2"),
        (b"[]", "should be a JSON object"),
        (b"[" * 100_000, "nested too deeply"),
        (gzip.compress(b"{}", mtime=0), "compressed"),
        (b"", "it is empty"),
    ],
    ids=["cut off", "a list", "nested", "compressed", "empty"],
)
def test_a_file_that_is_no_evidence_gets_a_message_that_says_why(run, content, message):
    with pytest.raises(NoemaError, match=message):
        run("diagnose --evidence", content)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_patterns_numbers_lines_as_grep_does(run, encoding):
    content = "took 3 ms\r\ncafé\x0c\rclosed\r\ntook 14 ms".encode(encoding)

    assert json.loads(run("patterns", content, "--json"))["patterns"] == [
        {"template": "took <*>", "count": 2, "lines": [1, 3]},
        {"template": "café closed", "count": 1, "lines": [2]},
    ]


def test_patterns_reads_any_bytes_and_prints_no_control_character(run):
    assert run("patterns", b"ring \x07 caf\xe9\n") == "1  ring \\x07 caf\ufffd\n"
    assert run("patterns", b"took 1 s\rtook 2 s\r") == "2  took <*>\n"
    assert run("patterns", b"") == "The log is empty.\n"

"""Tightening loses nothing, and knows a file from data."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coatcheck.formats.tight import loosen
from coatcheck.handles.noise import quieten
from coatcheck.handles.slices import answer
from coatcheck.handles.sources import source_of
from coatcheck.handles.tighten import respell
from coatcheck.policy import load_policy
from coatcheck.wire.call import Call

SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
KEYS = st.text(max_size=3) | st.sampled_from(["$rows", "content", "type"])


def containers(inner):
    def records(names):
        return st.lists(
            st.tuples(*[inner] * len(names)).map(lambda row: dict(zip(names, row, strict=True))), max_size=4
        )

    tables = st.lists(KEYS, min_size=2, max_size=4, unique=True).flatmap(records)
    return st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3) | tables


DATA = containers(st.recursive(SCALARS | st.text(max_size=8), containers, max_leaves=6))
RECORDS = [{"id": n, "name": f"Łódź {n}", "open": n % 2 == 0} for n in range(9)]


def serialised(text, **more):
    block = {"type": "text", "text": text, "annotations": None}
    return json.dumps({"_meta": None, "content": [block], **more, "isError": False}, indent=2)


def printed(text, failed=False):
    return f"meta=None content=[TextContent(type='text', text={text!r}, annotations=None)] isError={failed}"


def rebuilt(value):
    """As a reader would, with none of the product's code."""
    if isinstance(value, dict) and "$columns" in value:
        return [dict(zip(value["$columns"], map(rebuilt, row), strict=True)) for row in value["$rows"]]
    if isinstance(value, dict):
        return {key: rebuilt(item) for key, item in value.items()}
    return list(map(rebuilt, value)) if isinstance(value, list) else value


@settings(max_examples=120, derandomize=True, deadline=None)
@given(
    DATA,
    st.sampled_from([None, 2]),
    st.sampled_from([str, serialised, printed, lambda t: printed(serialised(t))]),
)
def test_the_data_can_be_rebuilt_from_what_is_sent(data, indent, wrap):
    sent = respell(wrap(json.dumps(data, indent=indent)), "data")
    assert repr(rebuilt(json.loads(sent))) == repr(json.loads(loosen(sent))) == repr(data)


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        (
            '{"a": 1.10, "b": 1e400, "c": -0, "d": 12345678901234567890.5}',
            '{"a":1.10,"b":1e400,"c":-0,"d":12345678901234567890.5}',
        ),
        ('{"a": 1, "a": "x  y"}', '{"a":1,"a":"x  y"}'),
        ('{"$columns": ["a"], "$rows": [[1]]}', '{"$columns":["a"],"$rows":[[1]]}'),
        ('{"a": "\\u0142\\/", "b": [1, "cut  o', '{"a":"ł/","b":[1,"cut  o'),
        ('Found: {"a": [1, 2, 3]}\n{"a": [4]}', 'Found: {"a":[1,2,3]}\n{"a":[4]}'),
        ("{'a': None, 'b': \"it's\"}", '{"a":null,"b":"it\'s"}'),
        (printed("No such\ncity", failed=True), "[The tool reports an error.]\nNo such\ncity"),
        (printed(serialised("one\ntwo three")).partition(" three")[0], "one\ntwo\n[Cut off here.]"),
        (serialised('{"a": 1}', structuredContent={"result": {"a": 1}}), '{"a":1}'),
    ],
)
def test_respelling(text, sent):
    assert respell(text, "data") == sent


@pytest.mark.parametrize(
    "text", ["{'a': (1, 2)}", "{'a': nan}", "[1 2 3]", "[INFO] a  b", 'See {"a": 1} in the long guide.']
)
def test_what_is_not_json_stays(text):
    assert respell(text, "data") == text


def test_a_wrapper_that_says_more_is_kept():
    text = serialised("done", structuredContent={"rows": 7})
    assert json.loads(respell(text, "data")) == json.loads(text)


def test_a_file_comes_out_of_its_wrapping_as_it_is():
    file = json.dumps(RECORDS, indent=4)
    assert respell(printed(serialised(file)), "file") == file
    assert respell(serialised(file), "file") == serialised(file)  # which a file may hold


def test_a_tightened_table_that_is_folded_later_has_its_columns():
    sent = respell(json.dumps(RECORDS), "data")
    assert answer(sent, {"sql": "SELECT sum(id) FROM data WHERE open"}).splitlines()[2] == "20"


@pytest.mark.parametrize(
    ("tool", "arguments", "source"),
    [
        ("Read", {"file_path": "/a/b"}, "file"),
        ("load", {"name": "package.json"}, "file"),
        ("execute", {"tool_name": "read_text_file", "params": {}}, "file"),
        ("Bash", {"command": "cd app && cat Pipfile"}, "file"),
        ("shell", {"command": ["bash", "-lc", "sed -n 1,80p build.log"]}, "file"),
        ("Bash", {"command": "git show HEAD:a"}, "file"),
        ("Bash", {"command": "find . | xargs /bin/cat"}, "file"),
        ("python", {"code": "print(open('a').read())"}, "file"),
        ("Bash", {"command": "pytest -v | tail -99"}, "command"),
        ("Bash", {"command": "./dump"}, "command"),
        ("write_stdin", {"chars": ""}, "command"),
        ("Bash", {"command": "gh api repos/a/b/issues"}, "data"),
        ("Bash", {"command": "aws ec2 describe-instances --region eu-west-1"}, "data"),
        ("Bash", {"command": "aws s3 cp s3://b/settings -"}, "file"),
        ("Bash", {"command": "cd a && az storage blob download -c c -n n"}, "file"),
        ("Bash", {"command": "gh api repos/a/b/readme -H 'Accept: application/vnd.github.raw'"}, "file"),
        ("Bash", {"command": "gh api repos/a/b/contents/Pipfile --jq .content | base64 -d"}, "file"),
        ("Bash", {"command": "gh gist view 12"}, "file"),
        ("Bash", {"command": "curl 'https://a.test/package.json?ref=main' -s"}, "file"),
        ("get_user_profile", {"id": "7"}, "data"),
        ("route", {"query": "weather"}, "data"),
    ],
)
def test_the_call_tells_where_a_result_came_from(tool, arguments, source):
    call = Call("1", tool, json.dumps(arguments))
    assert source_of(call, load_policy("default").handles.file_tools) == source


@pytest.mark.parametrize(
    "line",
    [
        "tests/test_a.py::test_error[{}] \x1b[32mPASSED\x1b[0m [ 10%]\r",
        "test parser::case_{} ... ok",
        "    ✓ renders row {} (3 ms)",
        "--- PASS: TestRow{} (0.00s)",
        "Requirement already satisfied: pkg{} in /usr/lib",
    ],
)
def test_noise_becomes_a_count_and_trouble_stays(line):
    lines = [line.format(n) for n in range(30)]
    trouble = ["tests/test_a.py::test_b FAILED [ 50%]", "Downloading pkg failed"]
    quiet = quieten("\n".join([*lines[:20], *trouble, *lines[20:]]), "<{}>".format).split("\n")
    assert [quiet[0][:9], *quiet[2:4], quiet[4][:8]] == ["<19 lines", *trouble, "<9 lines"]
    assert len(quiet) == 6


def test_a_redrawn_line_keeps_its_last_state():
    assert quieten("\r10%\r55%\r100%\r\nsaved\r\n", lambda _: "mark") == "100%\nsaved\r\n\nmark"

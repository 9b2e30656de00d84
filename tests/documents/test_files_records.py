import io
import json

import pytest

from kg_llamaindex.claims import Failure
from kg_llamaindex.documents import json_records
from kg_llamaindex.documents.files import read_records

VALUES = [{"text": "Müller\u2028left.", "facts": [{"n": 1}]}, {"text": "Köln"}]
LINES = "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in VALUES)


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        file = tmp_path / "facts.jsonl"
        file.write_bytes(text.encode(encoding))
        items = [
            (i.document, i.reason) if isinstance(i, Failure) else i for i in read_records(file)
        ]
        return [(place.removeprefix(str(file)), value) for place, value in items]

    return read


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_records_keep_their_lines_in_any_encoding(read, encoding, line_end):
    text = '{"a": "Müller"}\n\n{"a": 2}'.replace("\n", line_end)
    assert read(text, encoding) == [(":1", {"a": "Müller"}), (":3", {"a": 2})]


@pytest.mark.parametrize(
    "text",
    [
        LINES,
        f"```json\n{LINES}```\n",
        json.dumps(VALUES),
        json.dumps(VALUES, indent=2),
        "\n".join(json.dumps(value, indent=4) for value in VALUES),
    ],
)
def test_every_layout_gives_the_same_values(read, text):
    assert [value for _, value in read(text)] == VALUES


@pytest.mark.parametrize("indent", [None, 1])
def test_an_array_longer_than_the_buffer_is_read_whole(read, indent):
    values = [{"n": n, "text": "é" * (100_000 if n == 9 else 30)} for n in range(3000)]
    assert [value for _, value in read(json.dumps(values, indent=indent))] == values


def test_the_first_record_comes_before_the_file_is_read():
    stream = io.BytesIO(b'{"a": 1}\n' * 900_000)
    assert next(json_records.parse_records(stream)).value == {"a": 1}
    assert stream.tell() < 2_000_000


@pytest.mark.parametrize("bad", ['{"a": [1,', '{"a": "cut', "2024 export", "{'a': 1}", '{"a": 1,}'])
def test_a_bad_line_costs_only_itself(read, bad):
    first, (place, reason), *rest = read(f'{{"a": 1}}\n{bad}\n{{"a": 3}}\n{{"a": 4}}\n')
    assert [first, *rest] == [(":1", {"a": 1}), (":3", {"a": 3}), (":4", {"a": 4})]
    assert place == ":2"
    assert reason.startswith("This record is not JSON")


def test_the_parts_of_a_bad_pretty_printed_record_are_not_records(read):
    text = json.dumps(VALUES, indent=2).replace('"facts"', "facts")
    (place, reason), *rest = read(text)
    assert (place, rest) == (":2", [(":10", {"text": "Köln"})])
    assert "line 4, column 5" in reason


def test_an_unclosed_array_is_reported(read):
    assert "not closed" in read('[{"a": 1},\n')[-1][1]


@pytest.mark.parametrize("depth", [65, 100_000])
def test_deep_nesting_is_refused(read, depth):
    assert read('{"a":' * depth + "1" + "}" * depth + '\n{"a": 2}') == [
        (":1", "This record nests more than 64 levels. Flatten it."),
        (":2", {"a": 2}),
    ]


def test_an_overlong_record_is_skipped(read, monkeypatch):
    monkeypatch.setattr(json_records, "MAX_RECORD_LENGTH", 1000)
    (_, reason), second = read(json.dumps({"a": "x" * 500_000}) + '\n{"a": 2}')
    assert "over the limit" in reason
    assert second == (":2", {"a": 2})


def test_a_file_of_another_kind_is_given_up_on(read):
    items = read("name,firm\n" * 5000)
    assert len(items) == 101
    assert "Reading stopped" in items[-1][1]


def test_an_empty_file_is_named(read):
    assert read("\n") == [("", "It is empty. Remove it, or copy it again.")]

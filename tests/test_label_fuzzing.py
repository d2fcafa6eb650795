"""Whatever a label file holds, it gives sound marks or a message that names the file."""

import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sounds import write

from earmark import score
from earmark.errors import InputError
from earmark.labels.cells import seconds
from earmark.labels.data import read_data

QUICK = settings(derandomize=True, deadline=None, max_examples=120, database=None)
REGION = {"start": 1.5, "end": 2, "labels": ["a"]}
TABLES = [
    "filename|onset|offset|event_label|present|low_freq|high_freq\ntake.wav|1|2.5|a|yes|10|20",
    "filename|event_labels|label 2\ntake.wav|a,b|c\nnext.wav||",
    "1|2|a\n\\|10|20\n3|b",
    "Selection|View|Begin Time (s)|End Time (s)|Begin Path|End File|File Offset (s)|Call\n"
    "1|Waveform 1|9|11|take.wav|next.wav|9|a\n2|Spectrogram 1|12|13|next.wav|next.wav|2|b",
    f"audio|annotation_id|lead_time|label\ntake.wav|1|2.5|{json.dumps([REGION])}",
]
ODD = ["", '"', "-1", "1e999", "nan", "1,200", "٣", "²", "9" * 30, "1:2:3", "..", "/", "C:\\", "\0"]
ODD += ["take.wav", "next.wav", "x" * 300, "no", "\r", "[", "{}", "[[1]]", "nocall", "Confidence"]
CELLS = st.sampled_from(ODD) | st.text(max_size=4)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | CELLS
VALUES = SCALARS | st.lists(SCALARS, max_size=2) | st.dictionaries(CELLS, SCALARS, max_size=2)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    for name in "take.wav", "next.wav":
        write(folder / name, np.zeros(1000), 100)
    return folder


def check(path, content):
    path.write_bytes(content)
    for data in path, path.parent:
        try:
            marks = [mark for _, annotation in read_data(data) for mark in annotation]
        except InputError as error:
            assert str(path.parent) in str(error)
            continue
        for mark in marks:
            assert 0 <= mark.onset <= mark.offset and (mark.offset <= 10 or np.isinf(mark.offset))
            assert mark.label or mark.presence != "present"
    with suppress(InputError):
        assert set(score(path, path).f) in ({0}, {100})
    path.unlink()


@pytest.mark.parametrize("table", TABLES, ids=["events", "weak", "audacity", "raven", "studio"])
@QUICK
@given(st.data())
def test_tables_with_changed_cells(folder, table, data):
    rows = [line.split("|") for line in table.splitlines()]
    for _ in range(data.draw(st.integers(1, 3))):
        row = data.draw(st.sampled_from(rows))
        at = data.draw(st.integers(0, len(row)))
        row[at : at + 1] = data.draw(
            st.lists(CELLS, min_size=1, max_size=1) | st.lists(CELLS, max_size=2)
        )
    text = "\n".join(map(data.draw(st.sampled_from("\t\t,;")).join, rows))
    check(folder / data.draw(st.sampled_from(["take.txt", "all.csv"])), text.encode())


@QUICK
@given(st.data())
def test_exports_with_a_changed_value(folder, data):
    result = {"from_name": "label", "type": "labels", "value": REGION}
    full = {"data": {"audio": "take.wav"}, "annotations": [{"result": [result]}]}
    tasks = json.loads(json.dumps([full, {"audio": "next.wav", "label": [REGION]}]))

    def places(node):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            if isinstance(node[key], dict | list):
                yield from places(node[key])

    node, key = data.draw(st.sampled_from(list(places(tasks))))
    node[key] = data.draw(VALUES)
    check(folder / "export.json", json.dumps(tasks).encode())


@QUICK
@given(st.sampled_from([b"", b"\xff\xfe", b"\xef\xbb\xbf", b"1\t2\t"]), st.binary(max_size=30))
def test_any_bytes(folder, start, rest):
    check(folder / "take.txt", start + rest)


@QUICK
@given(st.integers(0, 10**9))
def test_a_time_in_every_spelling(hundredths):
    time = hundredths / 100
    minutes = f"{int(time // 3600)}:{int(time // 60 % 60):02}:{time % 60:05.2f}"
    german = f"{time:_.2f}".replace(".", ",").replace("_", ".")
    for cell in f"{time}", f"{time:,.2f}", german, minutes, f"{time} s", f"{time:.10E}":
        assert seconds(cell) == pytest.approx(time)

"""A DataFrame means what the same table in a file means."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from earmark import InputError
from earmark.labels.annotation import NO_CLASS, Mark
from earmark.labels.data import read_all
from earmark.labels.frames import as_tables, read_any


@pytest.fixture(autouse=True)
def recordings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.wav", "b.wav"):
        soundfile.write(name, np.zeros(24_000), 8000)


def marks(*given, **options):
    return {one.name: list(one.annotation) for one in read_all(given, **options)}


def events(**columns):
    usual = {"filename": ["a.wav", "b.wav"], "onset": 0.5, "offset": 1.0, "event_label": "owl"}
    return pd.DataFrame(usual | columns)


def test_it_equals_its_file_and_adds_to_it():
    table = events(onset=[1 / 3, None], offset=[1.234, None], event_label=["owl", None])
    table.to_csv("table.csv", index=False)
    expected = {"a.wav": [Mark("owl", 1 / 3, 1.234)], "b.wav": [NO_CLASS]}
    assert marks(table) == marks("table.csv") == marks(table.convert_dtypes()) == expected
    assert marks(table.set_index("filename")) == expected
    assert marks(table.assign(filename=[Path("a.wav"), Path("b.wav")])) == expected
    assert len(marks("table.csv", events())["a.wav"]) == 2


@pytest.mark.parametrize("kind", [float, "Int64", "category", object])
def test_whole_numbers_are_labels_without_a_point(kind):
    labels = pd.Series([1, None]).astype(kind)
    table = events(event_label=labels, present=[True, False], sampled=[True, None])
    assert marks(table) == {
        "a.wav": [Mark("1", 0.5, 1.0, sampled=True)],
        "b.wav": [Mark(None, 0.5, 1.0, "absent")],
    }


@pytest.mark.parametrize("label", ["NA", "nan", "=x", "'=x", "-1", '"a" b', "a, b; c", "# x"])
def test_labels_are_taken_literally(label):
    assert marks(events(event_label=label))["a.wav"][0].label == label
    lists = pd.DataFrame({"filename": ["a.wav", "b.wav"], "event_labels": [[label, 2], [np.nan]]})
    found = marks(lists)
    assert {mark.label for mark in found["a.wav"]} == {label, "2"}
    assert found["b.wav"] == [NO_CLASS]


def test_text_lists_timedeltas_and_raven_columns():
    lists = pd.DataFrame({"filename": ["a.wav"], "event_labels": ["owl,fox"]})
    assert [mark.label for mark in marks(lists)["a.wav"]] == ["owl", "fox"]
    assert marks(events(onset=pd.Timedelta("500ms"))) == marks(events())
    raven = {"Selection": [1], "Begin Time (s)": 0.5, "End Time (s)": 1, "Begin File": "a.wav"}
    assert marks(pd.DataFrame(raven), label="owl") == {"a.wav": [Mark("owl", 0.5, 1.0)]}


def test_messages_name_the_row_as_it_prints():
    table = events(filename=["a.wav", "c.wav"], offset=[0.1, 1], note="two\nlines")
    with pytest.raises(InputError) as refusal:
        marks(table.set_axis([7, 9]))
    assert str(refusal.value).splitlines() == [
        "DataFrame, row 7: the offset 0.1 is before the onset 0.5",
        "DataFrame, row 9: there is no file 'c.wav'; names are relative to the working folder",
    ]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (events().drop(columns="offset"), "DataFrame: the header has no column offset"),
        (events().drop(columns="filename"), "DataFrame: has no column filename"),
        (events()[:0], "DataFrame: lists no recordings"),
        (pd.DataFrame(), "no column filename"),
        (events(onset=[np.nan, 0]), "row 0: the onset is missing"),
        (3, "not int"),
    ],
)
def test_bad_tables_are_refused(table, message):
    with pytest.raises(InputError, match=message):
        marks(table)


@given(st.lists(st.floats(0, 1e7), min_size=2, max_size=2), st.text("'\"=,; ab", min_size=1))
def test_times_and_labels_arrive_exactly(times, label):
    label, (onset, offset) = label.strip() or "a", sorted(times)
    [table] = as_tables(events(onset=onset, offset=offset, event_label=label))
    sheet = read_any(table)
    assert not sheet.problems()
    assert list(sheet.entries[0].annotation) == [Mark(label, onset, offset)]

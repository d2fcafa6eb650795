"""The review's table and the user's own label files: nothing in them is ever lost."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import sounds
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.errors import InputError
from earmark.labels.annotation import NO_CLASS, Mark
from earmark.labels.data import REVIEW_TABLE, read_all
from earmark.review import labels as labels_module
from earmark.review.labels import Labels
from earmark.review.library import Library
from earmark.review.session import Session
from earmark.review.table import Edit, Table

DOG, CAT = Mark("dog", 1.0, 1.5), Mark("cat", 2.125, 2.5, "absent", low_freq=100, high_freq=900.5)
RAVEN = (
    "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tKind\n"
    "1\tSpectrogram 1\t1\t1.0\t1.5\t200\t900\towl\n"
)


def silence(path):
    return sounds.write(path, np.zeros(4000), 1000)


@pytest.fixture
def take(tmp_path):
    return silence(tmp_path / "take.wav")


def marks_in(path):
    """As `earmark train` reads them."""
    return [mark for recording in read_all([path]) for mark in recording.annotation]


def opened(folder, given=None):
    labels = Labels(Library([folder]), given)
    labels.read_label_files()
    return labels


labels = st.sampled_from(["dog", "=1+1", "'@a", '"b" c', "a,b;c", "<i>ü</i>", "# d", "1.500"])
times = st.integers(0, 1500).map(lambda steps: steps / 1000)
marks = st.builds(
    lambda label, onset, length, presence, high, sampled: Mark(
        label, onset, onset + length, presence, "event", "person", high and 0.0, high, sampled
    ),
    labels,
    times,
    times,
    st.sampled_from(["present", "absent", "unknown"]),
    st.sampled_from([None, 1.125, 400.0]),
    st.booleans(),
)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(marks, min_size=1, max_size=5), st.sampled_from(["a.tab", "a.csv", "deep/a.tsv"]))
def test_train_reads_what_was_saved_and_each_change_can_be_undone(added, name):
    with tempfile.TemporaryDirectory() as folder:
        take, table = silence(Path(folder, "=a, b.wav")), Table(Path(folder, name))
        table.change([Edit(take, None, Mark(None, 3.5, 4.0, "absent"))])
        texts, undos = [], []
        for mark in added:
            texts.append(table.path.read_text())
            undos.append(table.change([Edit(take, None, mark)]))
        latest = {mark[:3]: mark for mark in added}
        assert marks_in(table.path)[1:] == list(latest.values())
        while undos:
            table.change(undos.pop())
            assert table.path.read_text() == texts.pop()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_a_users_table_keeps_its_title_columns_and_notes(take, encoding):
    path = take.with_name("mine.csv")
    lines = ["Zählung 2026", "File;Start;End;Label;Notes", 'take.wav;1;1,5;dog;"loud\r\nnear"', ""]
    lines += ["gone.wav;1;2;dog;elsewhere", "take.wav;3;3,5;owl;fern"]
    path.write_bytes("\r\n".join(lines).encode(encoding))
    table = Table(path)
    table.change([Edit(take, DOG, DOG._replace(label="fox")), Edit(take, None, CAT)])
    assert table.problems == [
        f"{path}, line 6: there is no file 'gone.wav'; names are relative to the table"
    ]
    lines[1] += ";present;low_freq;high_freq"
    lines[2] = 'take.wav;1,0;1,5;fox;"loud\r\nnear"'
    lines.append("take.wav;2,1250;2,5;cat;;no;100,0;900,5\r\n")
    assert path.read_bytes() == "\r\n".join(lines).encode("utf-8" + "-sig" * (encoding != "utf-8"))

    undo = table.change([Edit(take, DOG._replace(label="fox"), None)])
    assert "near" not in path.read_text()
    table.change(undo)
    assert 'fox;"loud\nnear"' in path.read_text()


def test_two_servers_on_one_table_lose_nothing(take):
    tables = [Table(take.with_name("a.tsv")) for _ in range(2)]
    added = [Mark("dog", number / 10, 3.0) for number in range(20)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: tables[n % 2].change([Edit(take, None, added[n])]), range(20)))
    assert sorted(marks_in(tables[0].path)) == added


def test_an_edit_by_hand_is_kept_even_if_it_is_faulty(take):
    table = Table(take.with_name("a.tsv"))
    table.change([Edit(take, None, DOG)])
    by_hand = table.path.read_text().replace("dog", "wolf") + "take.wav\tsoon\t2\towl"
    table.path.write_text(by_hand)
    table.change([Edit(take, None, CAT)])
    assert table.path.read_text().startswith(by_hand + "\n")
    assert [mark.label for _, mark in table.lines] == ["wolf", "cat"]
    assert "line 3: the onset 'soon' is not a time" in table.problems[0]
    assert not table.vanished


def test_a_table_whose_header_is_broken_is_not_written(take):
    table = Table(take.with_name("a.tsv"))
    table.change([Edit(take, None, DOG)])
    table.path.write_text(broken := table.path.read_text().replace("onset", "when"))
    table.refresh()
    assert "needs a header" in table.problems[0] and len(table.lines) == 1
    with pytest.raises(InputError, match="needs a header"):
        table.change([Edit(take, None, CAT)])
    assert table.path.read_text() == broken


@pytest.mark.parametrize("restore", [True, False])
def test_rows_that_an_editor_saved_over_can_be_put_back(take, restore):
    table = Table(take.with_name("a.tsv"))
    table.change([Edit(take, None, DOG)])
    in_the_editor = table.path.read_text()
    table.change([Edit(take, None, CAT)])
    table.path.write_text(in_the_editor)
    table.refresh()
    assert [edit.new for edit in table.vanished] == [CAT]
    table.settle_vanished(restore)
    assert marks_in(table.path) == [DOG, CAT][: 1 + restore] and not table.vanished


def test_the_table_moves_with_its_recordings(tmp_path):
    table = Table(tmp_path / "old" / "a.tsv")
    table.change([Edit(silence(tmp_path / "old" / " site" / "take.wav"), None, DOG)])
    assert marks_in(table.path.parent.rename(tmp_path / "new") / "a.tsv") == [DOG]


def test_a_stray_quote_swallows_no_row(take):
    path = take.with_name("a.csv")
    path.write_text(text := 'filename,onset,offset,label,notes\ntake.wav,1,2,dog,"loud\n')
    Table(path).change([Edit(take, None, Mark('a"', 3, 4))])
    assert path.read_text().startswith(text)
    Table(path).change([Edit(take, Mark("dog", 1, 2), None)])
    assert marks_in(path) == [Mark('a"', 3, 4)]


@pytest.mark.parametrize("named", [None, "take.Table.1.selections.txt", "other.txt", "none.txt"])
def test_raven_and_audacity_files_are_shown_and_never_written(take, tmp_path, named):
    silence(tmp_path / "other.wav"), silence(tmp_path / "none.wav")
    own = {"take.Table.1.selections.txt": RAVEN, "other.txt": "1\t2\tfrog\n", "none.txt": ""}
    for name, text in own.items():
        (tmp_path / name).write_text(text)
    before = read_all([tmp_path])
    labels = opened(tmp_path, named and tmp_path / named)
    assert [list(labels.of(number)) for number in range(3)] == [
        [NO_CLASS],
        [Mark("frog", 1, 2)],
        [Mark("owl", 1, 1.5, low_freq=200, high_freq=900)],
    ]
    labels.table.change([Edit(take, None, DOG)])
    assert [labels.is_editable(2, mark) for mark in labels.of(2)] == [False, True]
    assert {name: (tmp_path / name).read_text() for name in own} == own
    assert read_all([tmp_path]) == before
    assert DOG in opened(tmp_path).of(2)


def test_the_default_table_leaves_a_folder_of_clips_as_it_was(tmp_path, caplog):
    before = read_all([sounds.write_clips(tmp_path, each=1)])
    labels = opened(tmp_path)
    labels.table.change([Edit(labels.library.paths[0], None, Mark("dog", 0, 0.1))])
    assert labels.table.path == tmp_path / REVIEW_TABLE
    assert read_all([tmp_path]) == before and REVIEW_TABLE in caplog.text


def test_a_review_of_the_whole_shows_those_of_its_parts(tmp_path):
    take = silence(tmp_path / "site" / "take.wav")
    opened(take.parent).table.change([Edit(take, None, DOG)])
    assert list(opened(tmp_path).of(0)) == [DOG]


def test_a_read_only_folder_gets_its_table_in_the_users_own(take, tmp_path, monkeypatch):
    folder = silence(tmp_path / "card" / "take.wav").parent
    monkeypatch.setattr("click.get_app_dir", lambda name: str(tmp_path / "own"))
    with monkeypatch.context() as locked:  # permissions would not stop root
        locked.setattr(labels_module, "write_fault", lambda path, _: path.parent == folder)
        opened(folder).table.change([Edit(folder / "take.wav", None, DOG)])
    again = opened(folder)
    assert again.table.path.is_relative_to(tmp_path / "own") and list(again.of(0)) == [DOG]
    assert [path.name for path in folder.iterdir()] == ["take.wav"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"label": " "}, "needs the name"),
        ({"label": "a\0b"}, "printable"),
        ({"offset": 0.5}, "must end after"),
        ({"onset": float("nan")}, "must end after"),
        ({"low": 300, "high": 200}, "must end after"),
        ({"offset": 99}, "past the end"),
    ],
)
def test_a_faulty_mark_is_refused(take, row, message):
    session = Session([take], None, None)
    with pytest.raises(InputError, match=message):
        session.edit([{"recording": 0, "new": {"label": "a", "onset": 1, "offset": 2} | row}])
    assert not session.labels.table.path.exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "missing: no such file or folder"),
        (["empty"], "empty: holds no audio files"),
        (["take.wav", "--labels", "take.wav"], "take.wav: is audio"),
        (["take.wav", "--labels", "new.wav"], "is the name of a recording"),
        (["take.wav", "--labels", "notes.md"], "notes.md, line 1"),
        (["take.wav", "--model", "missing"], "expected a model file"),
    ],
)
def test_bad_arguments_get_a_message(cli, take, arguments, message):
    Path("empty").mkdir()
    Path("notes.md").write_text("Heard an owl.\n")
    run = cli("review", *arguments, "--no-browser")
    assert run.status == 1 and message in run.err


def test_training_on_a_reviewed_folder_names_the_table(cli, tmp_path):
    for name in "pond1.wav", "wood1.wav":
        sounds.write(tmp_path / name, np.zeros(sounds.RATE))
    (tmp_path / REVIEW_TABLE).write_text(
        "filename\tonset\toffset\tevent_label\npond1.wav\t0\t1\tfrog\n"
    )
    run = cli("train", ".", "-o", "model")
    assert run.status == 1 and f"{REVIEW_TABLE}: holds the marks of a review" in run.err

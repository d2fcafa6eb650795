"""Which recording a label file is about, wherever it lies and whichever program wrote it."""

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import sounds

import earmark
from earmark import score
from earmark.errors import InputError
from earmark.labels.data import read_all

TIMES = "Selection\tBegin Time (s)\tEnd Time (s)"
RAVEN, TRACK = f"{TIMES}\tAnnotation\n1\t1\t2\ta\n", "1\t2\ta\n"
BIRDNET = f"{TIMES}\tCommon Name\tSpecies Code\tConfidence\tBegin Path\tFile Offset (s)\n"
SEQUENCE = f"{TIMES}\tBegin Path\tEnd File\tFile Offset (s)\tAnnotation\n"
EVENTS = "filename,onset,offset,event_label\n"
A = ((1, 2, "a"),)


@pytest.fixture(autouse=True)
def in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lay_out(*recordings, **texts):
    """Recordings of 10 s."""
    for name in recordings:
        sounds.write(Path(name), np.zeros(1000), 100)
    for name, text in texts.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def events(*data):
    found = read_all(map(Path, data))
    return {path.resolve().relative_to(Path.cwd()).as_posix(): one.events for path, one in found}


def event_f(reference, estimate):
    return round(score(reference, estimate).f[1], 1)


@pytest.mark.parametrize(
    ("ending", "text"),
    [
        (".Calls.selections.txt", RAVEN),
        (".Band.Limited.Energy.Detector.selections.txt", RAVEN),
        (".wav.Table.2.selections.txt", RAVEN),
        (".Table.1.selections.txt", f"{SEQUENCE}1\t1\t2\tC:\\old name.wav\t\t1\ta\n"),
        (".BirdNET.selection.table.txt", f"{BIRDNET}1\t1\t2\ta\tacode\t0.9\t/gone/n_1.wav\t1\n"),
        (".BirdNET.results.csv", "Start (s),End (s),Scientific name,Common name\n1,2,A a,a\n"),
        (".BirdNET.results.txt", "1\t2\ta\t0.9\n"),
        (".wav.csv", "onset_s,offset_s,label\n1,2,a\n"),
        (".tsv", TRACK),
        (".audacity.txt", TRACK),
        ("_labels.txt", TRACK),
    ],
)
def test_label_files_under_their_programs_names(ending, text):
    lay_out("d/n_1.wav", **{f"d/n_1{ending}": text, "found.csv": f"{EVENTS}n_1.wav,1,2,a"})
    assert events("d") == events(f"d/n_1{ending}") == {"d/n_1.wav": A}
    assert event_f("d", "found.csv") == 100


def test_a_dot_in_a_recordings_name_starts_no_table_name():
    tables = {f"d/{name}.Calls.selections.txt": RAVEN for name in ("n", "n.east")}
    lay_out("d/n.wav", "d/n.east.wav", **tables, **{"found.csv": f"{EVENTS}n.east.wav,1,2,a"})
    assert events("d") == {"d/n.east.wav": A, "d/n.wav": A}
    for audio in Path("d").glob("*.wav"):
        audio.unlink()
    assert event_f("d", "found.csv") == 66.7


def test_birdnets_empty_result_and_last_window():
    rows = "1\t0\t3\tnocall\tnocall\t1.0\tx/n.wav\t0\n2\t19\t22\ta\tb\t0.9\tx/s.wav\t9\n"
    lay_out("d/x/n.wav", "d/x/s.wav", **{"d/BirdNET_SelectionTable.txt": BIRDNET + rows})
    assert events("d") == {"d/x/n.wav": (), "d/x/s.wav": ((9, 10, "a"),)}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("other.txt", TRACK),
        ("n_1.2.Table.1.selections.txt", RAVEN),
        ("labels/other.wav.csv", "onset_s,offset_s,label\n1,2,a\n"),
        ("labels.csv", "filename,species\nn_1.wav,a\n"),
        ("labels.csv", f"{EVENTS}gone.wav,1,2,a\n"),
        ("found.tsv", "filename\tonset\toffset\tevent_label\tscore\nn_1.wav\t1\t2\ta\t1\n"),
        ("n_1.TextGrid", "File type"),
        ("labels.xlsx", "PK"),
        ("export.json", '[{"annotations": [{"result": [{"from_name": "lab'),
    ],
)
def test_file_names_give_no_classes_beside_unread_labels(name, text):
    lay_out("d/n_1.wav", "d/s_1.wav", **{f"d/{name}": text})
    with pytest.raises(InputError, match=name):
        events("d")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("README.txt", "Clips from May.\n"),
        ("empty.txt", ""),
        ("n_1.json", '{"license": "CC0"}'),
        ("n_1.csv", "gain,rate\nhigh,fast\n"),
        ("classes.tsv", "filename\tevent_label\tscore\nn_1.wav\ts\t0.5\n"),
        ("index.csv", "filename,label\nn_1.wav,n\n"),
    ],
)
def test_clips_stay_clips_beside_notes_and_their_index(name, text, caplog):
    lay_out("d/n_1.wav", "d/s_1.wav", **{f"d/{name}": text})
    found = [(one.kind, *one.labels) for _, one in read_all([Path("d")])]
    assert (found, caplog.text) == ([("clip", "n"), ("clip", "s")], "")


def test_a_table_must_cover_its_folder():
    lay_out("d/audio/n_1.wav", "d/audio/s_1.wav", **{"d/all.csv": f"{EVENTS}n_1.wav,1,2,a\n"})
    with pytest.raises(InputError, match=r"s_1\.wav: has no label file"):
        events("d")
    lay_out(**{"d/more.csv": f"{EVENTS}audio/s_1.wav,,,\n"})
    assert events("d") == {"d/audio/n_1.wav": A, "d/audio/s_1.wav": ()}


def test_what_is_left_beside_complete_labels_is_named(caplog):
    lay_out("d/n.wav", **{"d/n.txt": TRACK, "d/s.txt": TRACK, "d/t.csv": f"{EVENTS}n.wav,1,3,a"})
    assert events("d") == {"d/n.wav": A}
    assert "s.txt: fits no recording" in caplog.text and "t.csv" in caplog.text


@pytest.mark.parametrize("data", [["p"], ["p/labels", "p/audio"], ["p/audio", "p/labels"]])
def test_label_files_in_a_folder_of_their_own(data):
    names = ["p/audio/n/take.wav", "p/audio/s/take.wav", "p/audio/take.wav"]
    texts = {"n/take.txt": TRACK, "s/take.txt": "", "take.Table.1.selections.txt": RAVEN}
    lay_out(*names, **{f"p/labels/{name}": text for name, text in texts.items()})
    assert events(*data) == dict(zip(names, [A, (), A], strict=True))
    lay_out(**{"p/labels/w/take.txt": TRACK})
    for name in names[0], names[2], "p/labels/n/take.txt", "p/labels/take.Table.1.selections.txt":
        Path(name).unlink()
    lay_out("p/audio/e/other.wav")
    with pytest.raises(InputError, match=r"w/take\.txt: fits no recording"):
        events(*data)


def test_recordings_without_a_corrected_export_are_left_out(caplog):
    lay_out("audio/n_1.wav", "audio/s_1.wav", **{"labels/n_1.txt": TRACK})
    assert events("labels", "audio") == {"audio/n_1.wav": A}
    assert "Left out 1 recording" in caplog.text


@pytest.mark.parametrize("form", ["raven", "audacity"])
def test_exports_train_with_their_recordings(cli, model_file, form):
    for name in "audio/n/take.wav", "audio/s/take.wav":
        sounds.write(Path(name), sounds.scene(sounds.CLASSES, np.random.default_rng(0))[0])
    assert cli("detect", model_file, "audio", "--format", form, "-o", "out").status == 0
    found = events("out", "audio")
    assert list(found) == ["audio/n/take.wav", "audio/s/take.wav"] and all(found.values())
    if form == "raven":
        assert events("out") == found
    shutil.move("audio", "moved")
    assert list(events("out", "moved").values()) == list(found.values())
    assert cli("train", "out", "moved", "-o", "m", "--method", "lrm-nmd").status == 0
    assert cli("detect", model_file, "moved", "-o", "found.tsv").status == 0
    assert event_f("out", "found.tsv") == 100


def test_the_option_label(cli):
    samples, true = sounds.scene(["beep"], np.random.default_rng(0))
    sounds.write(Path("d/take.wav"), samples)
    lay_out(**{"d/take.selections.txt": f"{TIMES}\n1\t{true[0][0]}\t{true[0][1]}\n"})
    assert cli("train", "d", "-o", "m", "--method", "lrm-nmd", "--label", "owl").status == 0
    assert (
        earmark.load("m").classes == earmark.train("d", "lrm-nmd", label="owl").classes == ["owl"]
    )
    assert float(cli("score", "d", "d", "--label", "owl").rows[1]["f"]) == 100


def test_an_output_spares_a_recordings_csv_but_not_an_earlier_result(cli, model_file):
    sounds.write(Path("take.wav"), np.zeros(sounds.RATE))
    lay_out(**{"take.wav.csv": "onset_s,offset_s,label\n0,1,a\n"})
    assert "holds the labels" in cli("detect", model_file, "take.wav", "-o", "take.wav.csv").err
    assert [cli("detect", model_file, "take.wav", "-o", "take.tsv").status for _ in "12"] == [0, 0]


@pytest.mark.parametrize("top", ["", "C:\\survey\\", "/Volumes/card/"])
def test_the_folders_of_begin_path(top):
    rows = f"1\t1\t2\t{top}n\\dawn.wav\t\t1\ta\n2\t13\t14\t{top}s/dawn.wav\t\t3\tb\n"
    found = f"{EVENTS}d/n/dawn.wav,1,2,a\nd/n/dawn.wav,3,4,b\n"
    lay_out("d/n/dawn.wav", "d/s/dawn.wav", **{"d/all.txt": SEQUENCE + rows, "found.csv": found})
    assert events("d/all.txt") == events("d") == {"d/n/dawn.wav": A, "d/s/dawn.wav": ((3, 4, "b"),)}
    assert event_f("d/all.txt", "found.csv") == 50
    Path("d/s/dawn.wav").unlink()
    with pytest.raises(InputError, match="line 3: there is no file"):
        events("d/all.txt")


def test_a_single_begin_file_is_honoured():
    table = f"{TIMES}\tBegin File\tAnnotation\n1\t1\t2\ttake.wav\ta\n"
    true = f"{EVENTS}take.wav,1,2,a\nsurvey.wav,1,2,a\n"
    lay_out("take.wav", "survey.wav", **{"survey.selections.txt": table, "true.csv": true})
    assert events("survey.selections.txt") == {"take.wav": A}
    assert event_f("true.csv", "survey.selections.txt") == 66.7


def test_a_bare_name_that_fits_two_recordings():
    lay_out("n/a.wav", "s/a.wav", **{"all.txt": f"{SEQUENCE}1\t1\t2\ta.wav\t\t1\ta\n"})
    with pytest.raises(InputError, match=r"line 2: 'a\.wav' could be n/a\.wav or s/a\.wav"):
        events("all.txt")


def test_a_selection_is_split_at_the_end_of_its_file():
    table = f"{SEQUENCE}1\t9\t11.5\tx/a.wav\tb.wav\t9\ta\n"
    true = f"{EVENTS}x/a.wav,9,10,a\nx/b.wav,0,1.5,a\nx/b.wav,3,4,b"
    lay_out("x/a.wav", "x/b.wav", **{"all.txt": table, "true.csv": true})
    assert events("all.txt") == {"x/a.wav": ((9, 10, "a"),), "x/b.wav": ((0, 1.5, "a"),)}
    shutil.rmtree("x")
    with pytest.raises(InputError, match="line 2: the selection runs past the end"):
        event_f("true.csv", "all.txt")
    lay_out(**{"all.txt": f"{table}2\t13\t14\tx/b.wav\tb.wav\t3\tb\n"})
    assert set(score("true.csv", "all.txt").f) == {100}


def label_studio(form, kind, tasks):
    """An export of `tasks`: the values of the control `kind`, by the audio's address."""
    full, flat = [], []
    for number, (audio, values) in enumerate(tasks.items()):
        results = [{"from_name": "label", "type": kind, "value": value} for value in values]
        skipped = {"was_cancelled": True, "result": [{"value": {"start": 5, "end": 6}}]}
        full.append({"data": {"audio": audio}, "annotations": [{"result": results}, skipped]})
        if kind == "choices" and values:
            values = values[0] if values[0]["choices"][1:] else values[0]["choices"][0]
        flat.append(
            {"audio": audio, "label": values or "", "annotation_id": number, "lead_time": 2}
        )
    if form.endswith("json"):
        return json.dumps(flat if form == "min.json" else full, indent=1)
    text = io.StringIO()
    writer = csv.writer(text, delimiter="," if form == "csv" else "\t")
    writer.writerow(flat[0])
    writer.writerows([x if isinstance(x, str) else json.dumps(x) for x in r.values()] for r in flat)
    return text.getvalue()


@pytest.mark.parametrize("form", ["json", "min.json", "csv", "tsv"])
def test_label_studios_exports(form):
    names = ["d/take (1).wav", "d/x/Tür zu.wav", "d/quiet.wav"]
    addresses = ["/data/upload/3/0a1b2c3d-take_1.wav"]
    addresses += ["/data/local-files/?d=set/x/T%C3%BCr%20zu.wav", "s3://bucket/quiet.wav"]
    regions = [[{"start": 1.0, "end": 2, "channel": 0, "labels": list(x)}] for x in ("a", "ab")]
    path = f"d/export.{form}"
    text = label_studio(form, "labels", dict(zip(addresses, [*regions, []], strict=True)))
    lay_out(*names, **{path: text, "true.csv": f"{EVENTS}d/take (1).wav,1,2,a"})
    assert events(path) == events("d") == dict(zip(names, [A, (*A, (1, 2, "b")), ()], strict=True))
    assert event_f("true.csv", path) == 50
    choices = [[{"choices": ["a"]}], [{"choices": ["a", "b"]}], []]
    lay_out(**{path: label_studio(form, "choices", dict(zip(addresses, choices, strict=True)))})
    found = [(one.weak_labels, one.holds_none) for _, one in read_all([Path(path)])]
    assert found == [(("a",), False), (("a", "b"), False), ((), True)]


def test_text_in_place_of_regions_is_not_dropped():
    tasks = [
        {"audio": "a.wav", "label": x} for x in ([{"start": 1, "end": 2, "labels": ["a"]}], "b")
    ]
    lay_out("a.wav", **{"export.json": json.dumps(tasks)})
    with pytest.raises(InputError, match="task 2: label holds something other"):
        events("export.json")


def test_a_task_that_nobody_annotated_is_not_background():
    guess = {"result": [{"from_name": "label", "value": {"start": 1, "end": 2, "labels": ["a"]}}]}
    task = {"data": {"audio": "a.wav"}, "annotations": [], "predictions": [guess]}
    lay_out("a.wav", **{"export.json": json.dumps([task])})
    [(_, annotation)] = read_all([Path("export.json")])
    assert (annotation.labels, annotation.holds_none) == ((), False)

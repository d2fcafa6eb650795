import csv
import io
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sounds import write

from earmark.errors import InputError
from earmark.labels import sheet
from earmark.labels.annotation import Detection, Event, Mark, tidy
from earmark.labels.audacity import audacity_text
from earmark.labels.data import read_data
from earmark.labels.label_files import read_sheet
from earmark.labels.raven import raven_text
from earmark.labels.tables import table_text

EVENTS = (Event(0.5, 1.25, "NA"), Event(2.125, 2.125, "007"), Event(1234.5, 1236.75, "Tür zu"))
TIMED = [[str(value) for value in event] for event in EVENTS]
RAVEN = "Selection,View,Channel,Begin Time (s),End Time (s),Low Freq (Hz),Energy (dB FS),Species"
SELECTION = "Selection\tBegin Time (s)\tEnd Time (s)"
TABLES = {
    "weak.csv": [["filename", "event_labels"], ["take.wav", "NA,007, Tür zu"]],
    "events.csv": [["filename", "onset", "offset", "event_label"]]
    + [["take.wav", *row] for row in TIMED],
    "take.txt": [TIMED[0], ["\\", "100.5", "2000.5"], *TIMED[1:]],
    "take.Table.1.selections.txt": [RAVEN.split(",")]
    + [
        [str(number), view, "1", onset, offset, "100.5", "-3.5", label]
        for number, (onset, offset, label) in enumerate(TIMED, 1)
        for view in ("Waveform 1", "Spectrogram 1")
    ],
}


def saved(rows, separator="\t", end="\n", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end, **options).writerows(rows)
    return text.getvalue()


def with_commas(rows):
    return [[cell if "wav" in cell else cell.replace(".", ",") for cell in row] for row in rows]


def with_header(change):
    def save(rows):
        return saved(rows if rows[0] == TIMED[0] else [list(map(change, rows[0])), *rows[1:]])

    return save


WAYS_TO_SAVE = {
    "tabs": saved,
    "commas": lambda rows: saved(rows, ","),
    "semicolons": lambda rows: saved(rows, ";"),
    "decimal commas": lambda rows: saved(with_commas(rows)),
    "decimal commas, semicolons": lambda rows: saved(with_commas(rows), ";"),
    "decimal commas, quoted": lambda rows: saved(with_commas(rows), ","),
    "thousands": lambda rows: saved(rows).replace("1234.", "1,234."),
    "thousands, spaced": lambda rows: saved(rows).replace("1234.", "1\xa0234."),
    "minutes": lambda rows: saved(rows).replace("1234.", "20:34.").replace("1236.", "0:20:36."),
    "windows": lambda rows: "\ufeff" + saved(rows, ",", "\r\n"),
    "excel's csv": lambda rows: saved(with_commas(rows), ";", "\r\n").encode("cp1252"),
    "excel's unicode text": lambda rows: saved(rows, end="\r\n").encode("utf-16"),
    "old mac": lambda rows: saved(rows, end="\r"),
    "no last line end": lambda rows: saved(rows).rstrip(),
    "all quoted": lambda rows: saved(rows, ";", quoting=csv.QUOTE_ALL),
    "spaces": lambda rows: saved(rows, ";").replace(";", " ; "),
    "empty rows": lambda rows: saved([[], rows[0], [], [" "], *rows[1:], ["", ""]], ";"),
    "title": lambda rows: saved([["Site 7, May", ""], ["# exported today"], [], *rows], ","),
    "excel's hint": lambda rows: "sep=;\n" + saved(rows, ";"),
    "last column empty": lambda rows: saved([[*row, ""] for row in rows], ","),
    "accents apart": lambda rows: unicodedata.normalize("NFD", saved(rows)),
    "capitals": with_header(str.upper),
    "words": with_header(lambda name: name.replace("_", " ").title() + " "),
    "joined files": lambda rows: saved(rows + rows),
}


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "take.wav", np.zeros(150_000), 100)
    return tmp_path


def read(folder, text, name="labels.csv", **options):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_data(folder if name.lower().endswith(".txt") else folder / name, **options)


def problems(folder, text, name="labels.csv"):
    with pytest.raises(InputError) as error:
        read(folder, text, name)
    return str(error.value).replace(f"{folder}/", "").splitlines()


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
@pytest.mark.parametrize("name", TABLES)
def test_files_as_people_save_them(folder, name, way):
    [(path, annotation)] = read(folder, WAYS_TO_SAVE[way](TABLES[name]), name)
    assert (path, annotation.labels) == (folder / "take.wav", ("NA", "007", "Tür zu"))
    expected = ("weak", ()) if name == "weak.csv" else ("timed", EVENTS)
    assert (annotation.kind, annotation.events) == expected


def test_columns_in_any_order_and_notes_of_any_kind(folder):
    text = 'notes,Label,End (s),Start (s),File\n"two\nlines, ""loud""",a,2,1,take.wav\n'
    text += '",b,4,3,take.wav\n",c,6,5,take.wav\n'  # ditto marks
    assert read(folder, text)[0].annotation.events == ((1, 2, "a"), (3, 4, "b"), (5, 6, "c"))


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        ("take.wav,", ()),
        ("take.wav", ()),
        ("take.wav,a,b", ("a", "b")),
        ("take.wav,a\ntake.wav,b,a", ("a", "b")),
    ],
)
def test_weak_lists(folder, rows, labels):
    [(_, annotation)] = read(folder, f"filename,event_labels\n{rows}\n")
    assert annotation.labels == labels


def test_a_row_with_only_a_name_is_a_recording_with_no_events(folder):
    [(_, annotation)] = read(folder, "filename\tonset\toffset\tevent_label\ntake.wav\t\t\t\n")
    assert (annotation.kind, annotation.labels) == ("background", ())
    assert annotation == {Mark(None, 0, np.inf, "absent")}


def test_names_are_found_as_windows_and_macos_find_them(folder):
    path = write(folder / "Site" / unicodedata.normalize("NFD", "Tür.WAV"), np.zeros(99))
    assert read(folder, "filename,event_labels\nsite\\Tür.wav,a\n")[0].audio == path


def test_all_problems_come_together_with_their_lines(folder):
    (folder / "bad.wav").write_text("words")
    rows = ["take.wav,x,2,a", "take.wav,3,2,a", "", "gone.wav,1,2,a", "take.wav,1,2,"]
    rows += ["take.wav,1,9999,a", "bad.wav,1,2,a", "take.wav,0,5,1,5,a", ",1,2,a"]
    rows += ["take.wav,-1,2,a", "take.wav,nan,2,a", "take.wav,1,2,a\0"]
    causes = {3: "'x' is not a time", 4: "before the onset", 6: "no file 'gone.wav'", 7: "no label"}
    causes |= {8: "past the end", 9: "not audio", 10: "more cells", 11: "name is missing"}
    causes |= {12: "'-1' is not", 13: "'nan' is not", 14: "control character"}
    found = problems(folder, "\n".join(["Title", "filename,onset,offset,event_label", *rows]))
    for problem, (line, cause) in zip(found, causes.items(), strict=True):
        assert problem.startswith(f"labels.csv, line {line}: ") and cause in problem


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "filename,event_labels\n", "lists no recordings"),
        ("a.csv", "take.wav,dog\n", "has no header"),
        ("a.csv", "filename,onset,event_label\n", "no column offset"),
        ("a.csv", "filename,onset (ms),offset (ms),event_label\n", "no column onset"),
        ("a.csv", "filename,event_labels,event_labels\n", "two columns"),
        ("a.csv", "filename,event_labels\ntake.wav,a;b\n", "line 2: separate the labels"),
        ("a.csv", "filename,event_labels,by\ntake.wav,a,b,me\n", "line 2: has more cells"),
        ("a.csv", b"filename,event_labels\ntake.wav,T\x81\x8d\n", "is not UTF-8, UTF-16 or"),
        ("a.csv", 'file,start,end,label\ntake.wav,12,"1,203",a\n', "write 1203 or 1.203"),
        ("a.csv", "file;start;end;label\ntake.wav;12;1.203;a\n", "write 1203 or 1,203"),
        ("take.txt", "-2\t-1\ta\n", "line 1: the offset '-1'"),
        ("a.xlsx", "PK", "save the sheet as CSV"),
        ("take.txt", "0.5\t1\ta\n1,234\t1300\ta\n", "line 2: 1,234 may have a thousands"),
        ("take.txt", "#DIV/0!\t1\ta\n2\t3\ta\n", "line 1: the onset '#DIV/0!'"),
        ("take.txt", "0,5,1,5,a\n", "line 1: has more than"),
        ("take.txt", "start\tduration\tname\n1\t2\ta\n", "no column offset"),
        ("take.txt", "Recorded in May.\n", "is no Audacity track"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(folder, name, text, message):
    [problem] = problems(folder, text, name)
    assert problem.startswith(name) and message in problem


def test_a_huge_table_is_refused(folder, monkeypatch):
    monkeypatch.setattr(sheet, "MOST_BYTES", 10)
    assert "MB at most" in problems(folder, "filename,event_labels\n")[0]


def test_ravens_label_column(folder):
    name, header = "take.Table.1.selections.txt", "Selection\tBegin Time (s)\tEnd Time (s)\t"
    text = header + "Annotation\tTime 5% Rel.\tSpecies (common)\n1\t1\t2\t\t0.1\twren\n"
    assert read(folder, text, name)[0].annotation.labels == ("wren",)
    text = header + "Species\tCall\n1\t1\t2\twren\tsong\n"
    assert (
        "any of 'Species', 'Call'; name one with --label-column" in problems(folder, text, name)[0]
    )
    assert read(folder, text, name, label_column="call")[0].annotation.labels == ("song",)


def test_ravens_notes_yield_to_another_column_and_a_band_may_be_spaced(folder):
    text = f"{SELECTION}\tHigh Freq (Hz)\tRemarks\tCall\n1\t1\t2\t4\xa0000\tfaint\ta\n"
    assert read(folder, text, "take.selections.txt")[0].annotation == {
        Mark("a", 1, 2, high_freq=4e3)
    }


def test_a_raven_table_of_several_files(folder):
    write(folder / "next.wav", np.zeros(1000), 100)
    text = "Selection\tBegin Time (s)\tEnd Time (s)\tBegin File\tFile Offset (s)\tAnnotation\n"
    text += "1\t1\t2\ttake.wav\t1\ta\n2\t1503\t1504.5\tnext.wav\t3\tb\n"
    found = read(folder, text, "take.Table.1.selections.txt")
    events = {path.name: annotation.events for path, annotation in found}
    assert events == {"take.wav": ((1, 2, "a"),), "next.wav": ((3, 4.5, "b"),)}


@pytest.mark.parametrize("name", ["take.txt", "TAKE.TXT", "take.wav.txt", "take.selections.txt"])
def test_a_recording_pairs_with_its_own_label_file(folder, name):
    write(folder / "take.2.wav", np.zeros(1000), 100)
    (folder / "take.2.txt").touch()
    (folder / "README.txt").write_text("Recorded in May.")
    labels = {path.name: known.labels for path, known in read(folder, '1\t2\t"a" b\n', name)}
    assert labels == {"take.wav": ('"a" b',), "take.2.wav": ()}


def test_a_recording_with_no_label_file_is_not_taken_for_background(folder):
    write(folder / "other.wav", np.zeros(1000))
    assert "other.wav: has no label file" in problems(folder, "1\t2\ta\n", "take.txt")[0]


def test_a_folder_with_a_table_is_not_taken_for_clips(folder):
    read(folder, "filename,event_labels\ntake.wav,a\n")
    assert read_data(folder) == [(folder / "take.wav", {Mark("a", extent="somewhere")})]


@pytest.mark.parametrize(
    "classes",
    [
        {"NA/1.wav": "NA", "007/day 1/x.flac": "007", "Tu\u0308r zu/a.wav": "Tür zu"},
        {"dog01.wav": "dog", "dog (2).wav": "dog", "zip2_1.wav": "zip2", "cat.wav": "cat"},
        {"unpacked/dog/1.wav": "dog", "unpacked/cat/1.wav": "cat"},
    ],
)
def test_the_classes_of_clips(tmp_path, classes):
    for name in classes:
        write(tmp_path / name, np.zeros(9))
    found = {
        path.relative_to(tmp_path).as_posix(): known.labels[0]
        for path, known in read_data(tmp_path)
    }
    assert found == classes


def test_a_time_stamp_is_no_class(tmp_path):
    write(tmp_path / "20270104_120000.wav", np.zeros(9))
    with pytest.raises(InputError, match="the name gives no class"):
        read_data(tmp_path)


TEXT = st.text("=+-@'\" ,;#\\aü7", min_size=1, max_size=6).map(tidy).filter(bool)
TIMES = st.lists(st.integers(0, 10**11).map(lambda micro: micro / 1e6), min_size=2, max_size=2)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    TEXT,
    st.lists(st.builds(lambda times, text: Event(*sorted(times), text), TIMES, TEXT), max_size=3),
)
def test_what_is_written_reads_back_and_holds_no_formula(tmp_path_factory, name, events):
    path = tmp_path_factory.getbasetemp() / "written.txt"
    columns = ["filename", "onset", "offset", "event_label"]
    for text, filename in [
        (table_text(columns, [(name, *event) for event in events]), name),
        (audacity_text(events), None),
        (raven_text((Detection(*event, 0.5, 0.0, 8e3) for event in events), "/a.wav"), "/a.wav"),
    ]:
        path.write_bytes(text.encode())
        found = read_sheet(path)
        assert found.problems() == []
        assert [(entry.filename, *entry.annotation.events) for entry in found.entries] == [
            (filename, event) for event in events
        ]
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter="\t") for cell in row]
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)


VERDICTS = "filename,onset,offset,event_label,Present,low_freq,High Freq (Hz),sampled\n"


def test_rows_say_present_absent_or_unsure_and_never_replace_each_other(folder):
    rows = ["1,2,a,,100,2500.5,", "1,2,a,no,,,yes", "3,4,a,unsure,NA,900,no", "0,9,,no", "5,6,,?"]
    [(_, annotation)] = read(folder, VERDICTS + "".join(f"take.wav,{row}\n" for row in rows))
    assert list(annotation) == [
        Mark("a", 1, 2, low_freq=100, high_freq=2500.5),
        Mark("a", 1, 2, "absent", sampled=True),
        Mark("a", 3, 4, "unknown", high_freq=900),
        Mark(None, 0, 9, "absent"),
        Mark(None, 5, 6, "unknown"),
    ]
    assert annotation.events == ((1, 2, "a"),)


@pytest.mark.parametrize(
    ("presence", "cells"),
    [
        ("present", ["", "Yes", "y", "TRUE", "1", "1.0", "POS"]),
        ("absent", ["NO", "n", "False", "0", "0.0", "neg"]),
        ("unknown", ["Unsure", "?", "maybe", "Not sure", "UNK"]),
    ],
)
def test_the_spellings_of_present(folder, presence, cells):
    [(_, annotation)] = read(folder, VERDICTS + "".join(f"take.wav,1,2,a,{c}\n" for c in cells))
    assert annotation == {Mark("a", 1, 2, presence)}


@pytest.mark.parametrize(
    ("row", "holds_none"), [(",,,", True), (",,,no", True), (",,,?", False), ("1,2,a,no", False)]
)
def test_only_a_whole_recording_without_classes_holds_none(folder, row, holds_none):
    [(_, annotation)] = read(folder, f"{VERDICTS}take.wav,{row}")
    assert (annotation.labels, annotation.holds_none) == ((), holds_none)


def test_a_weak_label_can_be_rejected(folder):
    [(_, annotation)] = read(folder, "filename,event_labels,present\ntake.wav,a,\ntake.wav,b,no")
    assert annotation == {
        Mark("a", extent="somewhere"),
        Mark("b", 0, np.inf, "absent", "somewhere"),
    }


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,2,a,perhaps", "present is 'perhaps'; write yes, no or unsure"),
        ("1,2,,yes", "no label"),
        ("1,2,a,,low", "the low frequency is 'low'; give Hz"),
        ("1,2,a,,,-5", "the high frequency is '-5'"),
        ("1,2,a,,900,100", "900 is above the high one"),
        ('1.5,2,a,,,"2,500"', "2,500 may have a thousands separator"),
        ("1,2,a,,,,maybe", "sampled is 'maybe'; write yes or no"),
    ],
)
def test_an_unclear_verdict_or_band_is_refused(folder, row, message):
    [problem] = problems(folder, f"{VERDICTS}take.wav,{row}")
    assert problem.startswith("labels.csv, line 2: ") and message in problem


def test_audacitys_frequency_rows(folder):
    text = "1\t2\ta\n\\\t100.5\t2000\n3\t4\ta\n5\t6\ta\n\\\t-1.000000\t800.000000\n"
    [(_, annotation)] = read(folder, text, "take.txt")
    bands = [(mark.low_freq, mark.high_freq) for mark in annotation]
    assert bands == [(100.5, 2000), (None, None), (None, 800)]


def test_ravens_boxes_and_verdicts(folder):
    text = "Selection,View,Begin Time (s),End Time (s),Low Freq (Hz),High Freq (Hz),Call,Present\n"
    text += "1,Waveform 1,1,2,0,22050,a,\n1,Spectrogram 1,1,2,300,900,,\n"
    text += "2,Spectrogram 1,3,4,17,25,a,\n2,Waveform 1,3,4,0,22050,a,no\n3,Waveform 1,5,6,0,0,a,\n"
    [(_, annotation)] = read(folder, text, "take.Table.1.selections.txt")
    assert list(annotation) == [
        Mark("a", 1, 2, low_freq=300, high_freq=900),
        Mark("a", 3, 4, "absent", low_freq=17, high_freq=25),
        Mark("a", 5, 6),
    ]


def test_an_empty_raven_table_beside_another_does_not_make_the_rest_absent(folder):
    (folder / "take.Table.2.selections.txt").write_text(raven_text([], "take.wav"))
    text = raven_text([Detection(1.0, 2.0, "a", 0.9, 300.0, 900.0)], "take.wav")
    [(_, annotation)] = read(folder, text, "take.Table.1.selections.txt")
    assert annotation == {Mark("a", 1, 2, low_freq=300, high_freq=900)}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("label", ["é", "ÄÖÜ", "didn’t", "½ µ°", "œ – €", "coding: utf-16"])
def test_a_short_file_keeps_its_letters(folder, encoding, label):
    text = f"1\t2\t{label}\r\n".encode(encoding)
    assert read(folder, text, "take.txt")[0].annotation.labels == (label,)


@pytest.mark.parametrize(("separator", "time"), [(";", "1,250"), (",", "1.250"), ("\t", "1.250")])
def test_three_decimals_with_the_usual_mark_are_no_thousands(folder, separator, time):
    text = saved([["file", "start", "end", "label"], ["take.wav", "1", time, "a"]], separator)
    assert read(folder, text)[0].annotation.events == ((1, 1.25, "a"),)


@pytest.mark.parametrize(
    "names", ["label,label 2,label 3", "Label1,Label2,Label3", "class,second label,other labels"]
)
def test_labels_in_several_columns(folder, names):
    assert read(folder, f"file,{names}\ntake.wav,a,,b\n")[0].annotation.labels == ("a", "b")
    text = f"file,start,end,{names}\ntake.wav,1,2,a,,b\n"
    assert read(folder, text)[0].annotation.events == ((1, 2, "a"), (1, 2, "b"))
    assert read(folder, text, label_column=names.split(",")[2])[0].annotation.labels == ("b",)


def test_the_rows_that_audacity_imports(folder):
    [(_, annotation)] = read(folder, "0.9\tknock\n-0.05\t1.4\tbeep\n2\t2 knocks\n", "take.txt")
    assert annotation.events == ((0, 1.4, "beep"), (0.9, 0.9, "knock"), (2, 2, "2 knocks"))
    assert "the offset '4.5 a' is not" in problems(folder, "3\t4.5 a\n", "take.txt")[0]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("take.selections.txt", f"{SELECTION}\n1\t1\t2\n"),
        ("take.selections.txt", f"{SELECTION}\tAnnotation\n1\t1\t2\t\n"),
        ("take.txt", "1\t2\t\n"),
        ("labels.csv", "filename,onset,offset\ntake.wav,1,2\n"),
    ],
)
def test_one_name_for_events_without_labels(folder, name, text):
    assert "--label" in problems(folder, text, name)[0]
    assert read(folder, text, name, label=" 007")[0].annotation.events == ((1, 2, "007"),)


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("Occupancy", "1"),
        ("Freq 95% Rel.", "0"),
        ("Peak Time Relative", "1"),
        ("Peak Freq Contour (Hz)", "1;2"),
        ("Detector Score", "12"),
        ("Confidence", "high"),
        ("Some New Measure", "-0,25"),
        ("Begin Date Time", "2027/1/4 06:00:00"),
    ],
)
def test_a_measurement_is_no_label(folder, column, cell):
    name, text = "take.selections.txt", f"{SELECTION}\t{column}\tCall\n1\t1\t2\t{cell}\t"
    assert "line 1: no column holds labels" in problems(folder, text, name)[0]
    assert read(folder, f"{text}7", name)[0].annotation.labels == ("7",)

"""Counts that were worked out on paper. All recordings are synthetic noise at 100 Hz."""

import io
import os
import re
import shutil
import zlib
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
import soundfile
import sounds
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.errors import InputError
from earmark.monitoring import periods
from earmark.monitoring.activity import draw_activity
from earmark.monitoring.summary import summarize

COLUMNS = ["filename", "onset", "offset", "event_label"]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def record(name, seconds=60, comment=None, guano=None, rate=100):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    with soundfile.SoundFile(path, "w", rate, 1) as file:
        if comment:
            file.comment = f"Recorded at {comment} by AudioMoth 24F3190361DA539A at medium gain."
        file.write(rng.integers(-999, 999, round(seconds * rate), np.int16))
    if guano:
        sounds.guano(path, guano)
    return name


def table(*rows, name="events.tsv", columns=COLUMNS):
    pd.DataFrame(rows, columns=columns).to_csv(name, sep="\t", index=False)
    return name


def rows(summary, *columns):
    columns = columns or ("start", "events", "seconds", "recorded")
    return list(summary[list(columns)].itertuples(index=False, name=None))


def starts(audio="a", **options):
    return summarize(table(), audio, "recording", classes="x", **options).start.fillna("").tolist()


def test_midnight(cli):
    take = record("wood/S4A01_20240501_235000.wav", 1200)
    table((take, 1, 2, "owl"), (take, 599, 603, "owl"), (take, 600, 600.5, "fox"))
    assert cli("summary", "events.tsv", "wood").out.splitlines() == [
        "site\tstart\tevent_label\tevents\tseconds\trecorded",
        "wood\t2024-05-01T23:00:00\tfox\t0\t0.000\t600.000",
        "wood\t2024-05-01T23:00:00\towl\t2\t5.000\t600.000",
        "wood\t2024-05-02T00:00:00\tfox\t1\t0.500\t600.000",
        "wood\t2024-05-02T00:00:00\towl\t0\t0.000\t600.000",
    ]
    days = summarize("events.tsv", "wood", "day").query("event_label == 'owl'")
    assert rows(days) == [("2024-05-01T00:00:00", 2, 5, 600), ("2024-05-02T00:00:00", 0, 0, 600)]


def test_a_duty_cycle_has_zeros_where_it_recorded_and_no_rows_where_it_did_not():
    for time in "040000", "041500", "043000", "045930", "070000":
        record(f"a/20240501_{time}.WAV")
    events = table(("a/20240501_041500.WAV", 3, 4, "x"), ("a/20240501_045930.WAV", 45, 47, "x"))
    assert rows(summarize(events, "a")) == [
        ("2024-05-01T04:00:00", 1, 1, 210),
        ("2024-05-01T05:00:00", 1, 2, 30),
        ("2024-05-01T07:00:00", 0, 0, 60),
    ]


def test_both_changes_of_clock():
    spring = record("a/20240331_003000.WAV", 3600, "00:30:00 31/03/2024 (UTC)")
    autumn = record("a/20241027_000000.WAV", 7300, "00:00:00 27/10/2024 (UTC)")
    events = table((spring, 1800, 1801, "x"), *[(autumn, t, t + 1, "x") for t in (9, 3599, 3600)])
    assert rows(summarize(events, "a", timezone="europe/berlin")) == [
        ("2024-03-31T01:00:00+01:00", 0, 0, 1800),
        ("2024-03-31T03:00:00+02:00", 1, 1, 1800),
        ("2024-10-27T02:00:00+02:00", 2, 2, 3600),
        ("2024-10-27T02:00:00+01:00", 1, 1, 3600),
        ("2024-10-27T03:00:00+01:00", 0, 0, 100),
    ]


@pytest.mark.parametrize(
    ("zone", "start", "expected"),
    [
        ("Europe/Berlin", "2024-03-30T23:00Z", ("2024-03-31T00:00:00+01:00", 23)),
        ("Europe/Berlin", "2024-10-26T22:00Z", ("2024-10-27T00:00:00+02:00", 25)),
        ("America/Santiago", "2024-09-08T04:00Z", ("2024-09-08T01:00:00-03:00", 23)),
        ("Australia/Lord_Howe", "2024-04-06T13:00Z", ("2024-04-07T00:00:00+11:00", 24.5)),
        ("Asia/Kathmandu", "2024-04-30T18:15Z", ("2024-05-01T00:00:00+05:45", 24)),
    ],
)
def test_the_length_of_a_day(zone, start, expected):
    nothing, length = np.zeros(0, int), np.array([26 * 3600 * 10**6])
    begin = [datetime.fromisoformat(start)]
    days = periods.cut(np.zeros(1, int), begin, length, (nothing, nothing), "day", ZoneInfo(zone))
    assert (days.start[0], days.recorded[0] / 3600e6) == expected


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.integers(0, 3000), st.integers(1, 300)), min_size=1, max_size=5),
    st.sampled_from(["2024-03-09", "2024-03-30", "2024-10-26", "2024-11-02"]),
    st.sampled_from(["Europe/London", "America/St_Johns", "Asia/Kolkata", "Pacific/Chatham"]),
    st.sampled_from(["hour", "day"]),
)
def test_periods_equal_a_count_of_every_minute(spans, day, name, by):
    zone, zero = ZoneInfo(name), datetime.fromisoformat(day).replace(tzinfo=UTC)
    minutes = [(at, minute) for at, (_, length) in enumerate(spans) for minute in range(length)]
    times = [(zero + timedelta(minutes=spans[at][0] + m)).astimezone(zone) for at, m in minutes]
    hours = [time.replace(minute=0) for time in times]
    expected = [(hour if by == "hour" else hour.replace(hour=0)).isoformat() for hour in hours]
    recording, onset = np.array(minutes).T
    found = periods.cut(
        np.zeros(len(spans), int),
        [zero + timedelta(minutes=start) for start, _ in spans],
        np.array([length * 60 * 10**6 for _, length in spans]),
        (recording, onset * 60 * 10**6),
        by,
        zone,
    )
    assert [found.start[period] for period in found.of_event] == expected
    assert dict(zip(found.start, found.recorded / 60e6, strict=True)) == Counter(expected)
    assert found.start == sorted(set(expected), key=datetime.fromisoformat)


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("20240501_053000.WAV", "2024-05-01T05:30:00"),
        ("24F3190361DA539A_20240501_053000T.WAV", "2024-05-01T05:30:00"),
        ("6631D358.WAV", "2024-05-01T05:30:00+00:00"),
        ("S4A03895_20240501_053000.flac", "2024-05-01T05:30:00"),
        ("SM3_0+1_20240501$053000_000.wav", "2024-05-01T05:30:00"),
        ("20230101_20240501_053000.wav", "2024-05-01T05:30:00"),
        ("5678.240501053000.wav", "2024-05-01T05:30:00"),
        ("pond 2024-05-01 05.30.00.wav", "2024-05-01T05:30:00"),
        ("2024-05-01 at 05.30.00 PM.wav", "2024-05-01T17:30:00"),
        ("2024-05-01T05-30-00.250Z.wav", "2024-05-01T05:30:00.250000+00:00"),
        ("20240501T0530+0545.wav", "2024-05-01T05:30:00+05:45"),
        ("Swift_20240501_053000_(-0500).wav", "2024-05-01T05:30:00-05:00"),
        ("20240501-053000-0100.wav", "2024-05-01T05:30:00"),
        ("20240501053000_amsel.wav", "2024-05-01T05:30:00"),
        *[(f"{stem}.wav", "") for stem in ("20240501", "20240501_0012", "20241301_053000")],
        *[(f"{stem}.wav", "") for stem in ("DEADBEEF", "00000012", "19700101_000500", "take")],
    ],
)
def test_starts_in_names(name, start):
    assert starts(record(name, 1)) == [start]


@pytest.mark.parametrize(
    ("name", "metadata", "start"),
    [
        ("x.wav", {"comment": "05:30:00 01/05/2024 (UTC-3:30)"}, "05:30:00-03:30"),
        ("x.flac", {"comment": "05:30:00 01/05/2024 (UTC+10)"}, "05:30:00+10:00"),
        ("x.wav", {"guano": "Timestamp: 2024-05-01T05:30:00"}, "05:30:00"),
        ("x.wav", {"guano": "Timestamp:2024-05-01 05:30:00-4:00\nTE: 1"}, "05:30:00-04:00"),
        ("6631D358.WAV", {"comment": "07:30:00 01/05/2024 (UTC+2)"}, "07:30:00+02:00"),
        ("20240501_053000.WAV", {"comment": "07:30:00 01/05/2024 (UTC+2)"}, "07:30:00+02:00"),
        ("20240501T053000Z.wav", {"guano": "Timestamp: 2024-05-01T05:30:01"}, "05:30:00+00:00"),
        ("20240501_053000.WAV", {"comment": "00:10:00 01/01/1970 (UTC)"}, "05:30:00"),
        ("20240501_053000.WAV", {"guano": "Timestamp: 2024-13-45T00:00:00"}, "05:30:00"),
        (
            "x.wav",
            {"guano": "Timestamp: 2024-05-01T05:30:00", "comment": "05:30:00 01/05/2024 (UTC+1)"},
            "05:30:00+01:00",
        ),
    ],
)
def test_starts_in_metadata(name, metadata, start, caplog):
    assert starts(record(name, 1, **metadata)) == [f"2024-05-01T{start}"]
    assert not caplog.text


def test_the_offset_in_a_song_meters_own_metadata():
    path, stamp = Path(record("a/S4A_20240501_053000.wav", 1)), b"2024-05-01 05:30:00+02:00\0"
    body = b"\0\0\2\0\0\0\1\0" + b"\5\0" + len(stamp).to_bytes(4, "little") + stamp
    path.write_bytes(path.read_bytes() + b"wamd" + len(body).to_bytes(4, "little") + body)
    assert starts(timezone="UTC") == ["2024-05-01T03:30:00+00:00"]


def test_sources_that_disagree(caplog):
    record("a/20240501_090000.wav", 1, "05:30:00 01/05/2024 (UTC)")
    assert starts() == ["2024-05-01T05:30:00+00:00"]
    assert "20240501_090000.wav: the name and the metadata give different starts" in caplog.text
    for time in "053000", "053100":  # pieces that kept the metadata of the whole
        record(f"b/20240501_{time}.wav", 1, "05:30:00 01/05/2024 (UTC+2)")
    assert starts("b") == ["2024-05-01T05:30:00+02:00", "2024-05-01T05:31:00+02:00"]


def test_clocks_that_state_no_offset(caplog):
    record("a/20240501_053000.WAV", 1)
    record("b/S4A_20240501_053000.wav", 1)
    moth, meter = starts(["a", "b"], timezone="Asia/Kolkata")
    assert (moth, meter) == ("2024-05-01T11:00:00+05:30", "2024-05-01T05:30:00+05:30")
    assert caplog.text.count("no offset is stated") == 2
    assert starts("b", timezone="Europe/Berlin", clock="UTC+1") == ["2024-05-01T06:30:00+02:00"]
    for time in "013000", "023000", "033000":  # 02:30 shows that this clock was not put forward
        record(f"c/S4A_20240331_{time}.wav", 1)
    assert [start[11:] for start in starts("c", timezone="Europe/Berlin")] == [
        "01:30:00+01:00",
        "03:30:00+02:00",
        "04:30:00+02:00",
    ]


def test_a_reset_clock_is_no_start(caplog):
    for name in "a/20240501_050000", "a/20000101_000100", "a/20000203_000000", "b/20000203_000000":
        record(f"{name}.wav", 1)
    assert starts(["a", "b"]) == ["2024-05-01T05:00:00", "", "", "2000-02-03T00:00:00"]
    assert "clock was reset" in caplog.text


def test_an_unknown_start_is_named_and_counts_by_recording(cli):
    table((record("a/take.wav"), 1, 2, "x"))
    assert "a/take.wav: the start is not known" in (run := cli("summary", "events.tsv", "a")).err
    assert run.status == 1
    record("a/20240501_050000.wav")
    assert "a/take.wav: the start is not known" in (run := cli("summary", "events.tsv", "a")).err
    assert (run.status, [row["events"] for row in run.rows]) == (0, ["0"])
    assert cli("summary", "events.tsv", "a", "--by", "recording", "-o", "out/s.tsv").status == 0
    last = Path("out/s.tsv").read_text().splitlines()[-1]
    assert last == "a\t\tx\t1\t1.000\t60.000\t../a/take.wav"


def test_time_expansion():
    take = record("a/x.wav", 100, guano="TE: 10\nTimestamp: 2024-05-01T21:59:55")
    assert rows(summarize(table((take, 49, 50, "x"), (take, 50, 52, "x")), "a")) == [
        ("2024-05-01T21:00:00", 1, 0.1, 5),
        ("2024-05-01T22:00:00", 1, 0.2, 5),
    ]


def test_bouts_run_across_files_but_not_across_sites_or_classes():
    one, two = record("a/20240501_055900.wav"), record("a/20240501_060000.wav")
    other = record("b/20240501_060000.wav")
    spans = [(one, 50, 59.5), (one, 51, 52), (two, 0.3, 1.1), (two, 3.1, 4), (other, 0, 1)]
    events = table(*[(*span, "x") for span in spans], (two, 2, 2.5, "y"))
    assert rows(summarize(events, ["a", "b"], bout=2), "site", "events", "seconds") == [
        *[("a", 1, 11.1), ("a", 0, 0)],
        *[("a", 1, 0.9), ("a", 1, 0.5)],  # a pause of just 2 s is not closer than 2 s
        *[("b", 1, 1), ("b", 0, 0)],
    ]
    assert summarize(table(), "a", bout=2, classes=["x"]).events.tolist() == [0, 0]


def test_copies_count_once_and_two_recorders_twice(caplog):
    first, second = record("a/A_20240501_050000.wav"), record("a/B_20240501_050000.wav")
    copy = shutil.copy(first, "a/A_20240501_050000 (1).wav")
    converted = record("a/B_20240501_050000.flac")
    events = table((first, 1, 2, "x"), (copy, 1, 2, "x"), (converted, 1, 2, "x"))
    assert rows(summarize(events, "a")) == [("2024-05-01T05:00:00", 2, 2, 120)]
    assert copy in caplog.text and second in caplog.text and "overlaps" not in caplog.text
    record("a/A_20240501_050030.wav")
    assert summarize(events, "a").recorded.tolist() == [180]
    assert "A_20240501_050030.wav: overlaps" in caplog.text


def test_only_present_rows_count_and_every_class_has_rows():
    take = record("a/20240501_050000.wav")
    verdicts = [(1, 2, "x", ""), (1, 2, "x", "yes"), (3, 4, "x", "unsure"), (5, 6, "NA", "no")]
    verdicts += [(0, 9, "", "no"), ("", "", "", "")]
    events = table(*[(take, *row) for row in verdicts], columns=[*COLUMNS, "present"])
    found = summarize(events, "a", classes=["owl"])
    assert rows(found, "event_label", "events") == [("NA", 0), ("owl", 0), ("x", 1)]


def test_tables_in_every_form_give_one_summary(cli):
    take = record("a/20240501_050000.wav")
    frame = pd.DataFrame([(take, 0.5, 2.25, "=x"), (take, 3.0, 4.0, "=x")], columns=COLUMNS)
    expected = summarize(frame, "a")
    assert rows(expected, "event_label", "events", "seconds") == [("=x", 2, 2.75)]
    saved = "Survey;;;\r\nLabel;File;Start;End\r\n'=x;A\\20240501_050000.WAV;0,5;2,25\r\n;;;\r\n"
    Path("saved.csv").write_text(f"{saved}'=x;{take};3;4\r\n", "utf-16")
    Path("tracks/a").mkdir(parents=True)
    Path("tracks/a/20240501_050000.txt").write_text("0.5\t2.25\t=x\n3\t4\t=x\n")
    for events in "saved.csv", "tracks", frame.assign(present=True), frame.set_index("filename"):
        pd.testing.assert_frame_equal(summarize(events, "a"), expected)
    printed = pd.read_csv(io.StringIO(cli("summary", "saved.csv", "a").out), sep="\t")
    pd.testing.assert_frame_equal(printed, expected.assign(event_label="'=x"))


def test_the_same_name_at_two_sites(caplog):
    north, south = (record(f"field/{site}/20240501_050000.wav") for site in ("north", "south"))
    both = [(north, 1, 2, "x"), (south, 1, 2, "x"), (south, 3, 4, "x")]
    assert summarize(table(*both), "field").events.tolist() == [1, 2]
    assert summarize(table(*both[1:]), "field/north").events.tolist() == [0]
    assert "1 recording(s) that are not among those given" in caplog.text

    moved = [(name.replace("field/", "D:\\old\\"), *rest) for name, *rest in both]
    assert summarize(table(*moved), "field").events.tolist() == [1, 2]
    assert summarize(table(*moved), "field/north").events.tolist() == [1]
    with pytest.raises(InputError, match="may be of another site"):
        summarize(table(*moved[1:]), "field/north")
    bare = table(("20240501_050000.wav", 1, 2, "x"))
    assert summarize(bare, "field/north").events.tolist() == [1]
    with pytest.raises(InputError, match=r"could be .*north.* or .*south"):
        summarize(bare, "field")
    shutil.copytree("field", "backup")
    assert summarize(table(*both), "backup").events.tolist() == [1, 2]


@pytest.mark.parametrize("name", ["20240501_055000T.WAV", "pond_20240501_055000T.wav", "pond.wav"])
def test_a_triggered_recording_gets_its_silences_back(name):
    rate, noise = 256, np.random.default_rng(0).integers(-999, 999, 256 * 10, np.int16)

    def silence(seconds):  # at this rate, a sector lasts a second
        return np.pad([1 if seconds >> bit & 1 else -1 for bit in range(32)], (0, 224))

    def write(samples):
        with soundfile.SoundFile(name, "w", rate, 1) as file:
            file.comment = "Recorded at 05:50:00 01/05/2024 (UTC) by AudioMoth. Amplitude threshold"
            file.write(samples.astype(np.int16))

    write(noise)
    header = Path(name).stat().st_size // 2 - len(noise)  # it takes the place of the first samples
    write(np.concatenate([noise[header:], silence(500), noise, silence(3600), noise]))
    early = header / rate
    events = table((name, 2, 3, "x"), (name, 12, 14, "x"), (name, 19, 23, "x"), (name, 24, 25, "x"))
    assert rows(summarize(events, name)) == [
        ("2024-05-01T05:00:00+00:00", 3, 7, 600),
        ("2024-05-01T06:00:00+00:00", 1, 1, pytest.approx(3530 - early)),
    ]
    with pytest.raises(InputError, match=f"which lasts {32 - early:.2f} s"):
        summarize(table((name, 40, 41, "x")), name)


@pytest.mark.parametrize("lengths", [[300], [3, 3], [300, 300], [3, 300], [300, 3], [40] * 9])
def test_joined_flac_files_count_whole(lengths, monkeypatch):
    parts = [record(f"{at}.flac", seconds, rate=1000) for at, seconds in enumerate(lengths)]
    Path("20240501_050000.flac").write_bytes(b"".join(Path(one).read_bytes() for one in parts))
    if len(parts) == 1:  # a plain file is not searched
        monkeypatch.delattr("earmark.audio.parts.find_parts")
    found = summarize(table(), "20240501_050000.flac", classes="x")
    assert found.recorded.tolist() == [sum(lengths)]


def test_unreadable_files_are_named_and_the_others_count(cli):
    take, cut = record("a/20240501_050000.wav"), record("a/20240501_060000.flac", 600)
    os.truncate(cut, Path(cut).stat().st_size // 2)
    Path("a/20240501_070000.wav").write_text("words")
    table((take, 1, 2, "x"), ("a/20240501_070000.wav", 1, 2, "x"))
    run = cli("summary", "events.tsv", "a")
    assert run.status == 1 and "20240501_070000.wav: is damaged" in run.err
    whole, part = (float(row["recorded"]) for row in run.rows)
    assert whole == 60 and 200 < part < 310
    with pytest.raises(InputError, match="is damaged") as raised:
        summarize("events.tsv", "a")
    assert raised.value.results.events.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        (("a/20240501_050000.wav", 70, 71), [], "line 2: the event starts at 70 s, after the end"),
        (("a/20240501_050000.wav", "soon", 2), [], "line 2: the onset 'soon' is not a time"),
        (("a/gone.wav", 1, 2), [], "no event is in the recordings given"),
        (("a/20240501_050000.wav", 1, 2), ["--timezone", "Mars"], "'Mars' is no time zone"),
        (("a/20240501_050000.wav", 1, 2), ["--bout", "nan"], "a number of seconds"),
        (("a/20240501_050000.wav", 1, 2), ["-o", "events.tsv"], "is an input"),
        (("a/20240501_050000.wav", 1, 2), ["--plot", "x.gif"], "--plot takes a name"),
    ],
)
def test_bad_input(cli, row, options, message):
    record("a/20240501_050000.wav")
    run = cli("summary", table((*row, "x")), "a", *options)
    assert (run.status, run.out) == (1, "") and message in run.err


def test_the_plot_leaves_unrecorded_hours_empty(cli):
    take, _ = record("a/20240501_050000.wav"), record("a/20240503_230000.wav")
    events = table((take, 1, 2, "$x^$"), (take, 3, 4, "$x^$"))
    rates = draw_activity(summarize(events, "a")).axes[0].images[0].get_array()
    assert (rates.shape, rates.count(), rates[0, 5], rates[2, 23]) == ((3, 24), 2, 120, 0)
    assert cli("summary", events, "a", "--by", "day", "--plot", "activity.png").status == 0
    assert Path("activity.png").read_bytes().startswith(b"\x89PNG")


def test_an_audiomoth_that_puts_its_id_in_the_name_is_in_utc_too():
    record("a/24F3190361DA539A_20240501_053000.WAV")
    assert starts(timezone="Europe/Berlin") == ["2024-05-01T07:30:00+02:00"]


def test_serial_numbers_are_not_read_as_hexadecimal_times():
    record("a/66310000.wav")
    assert starts() == [""]
    record("a/6631D358.WAV")
    assert starts() == ["2024-04-30T14:28:16+00:00", "2024-05-01T05:30:00+00:00"]


def test_slips_are_explained(cli):
    table((record("a/take.wav"), 1, 2, "owl"))
    assert "the events come before the audio" in cli("summary", "a", "events.tsv").err
    run = cli("summary", "events.tsv", "a", "--by", "recording", "--plot", "a.png")
    assert "a.png: is not drawn, because no recording has a known start" in run.err
    assert run.status == 1 and "owl\t1\t" in run.out
    assert summarize("events.tsv", "a", "recording", classes=None).events.tolist() == [1]


def test_the_code_in_the_docs(cli, model_file):
    shutil.copy(model_file, "sounds.earmark")
    samples, _ = sounds.scene(sounds.CLASSES, np.random.default_rng(0))
    sounds.write("recordings/pond/P_20240501_053000.wav", samples)
    page = (Path(__file__).parents[1] / "docs/monitoring.md").read_text()
    for line in re.findall(r"^earmark (.*)", page, re.M):
        assert (run := cli(*line.split())).status == 0, run.err
    exec(*re.findall(r"^```python\n(.*?)^```", page, re.M | re.S), names := {})
    hours = len(samples) / sounds.RATE / 3600
    counts = names["events"].event_label.value_counts().sort_index()
    np.testing.assert_allclose(names["per_hour"], counts / hours, rtol=1e-5)
    assert pd.read_csv("summary.tsv", sep="\t").events.tolist() == counts.tolist()

import shlex
import sys
from pathlib import Path

import pandas as pd
import pytest
import soundfile

import earmark
from earmark import synthetic


def test_the_demo_finds_calls_and_its_advice_works(cli, monkeypatch):
    for extra in "librosa", "sklearn", "seaborn", "earmark_study":
        monkeypatch.setitem(sys.modules, extra, None)
    run = cli("demo", "my demo")
    assert run.status == 0 and "synthetic" in run.out
    [change] = [line for line in run.out.splitlines() if line.startswith("  cd ")]
    monkeypatch.chdir(shlex.split(change)[1])
    assert Path("events.png").read_bytes().startswith(b"\x89PNG")

    tables = [pd.read_csv(f"{name}.tsv", sep="\t") for name in ("marks", "truth", "events")]
    unheard = [table[~table.filename.isin(tables[0].filename)] for table in tables[1:]]
    printed = [line.split() for line in run.out.splitlines()]
    for row in earmark.score(*unheard, per_class=True).itertuples():
        counts = row.true, row.hits, row.true - row.hits, row.found - row.hits
        assert row.f > 85 and [row.event_label, *map(str, counts)] in printed
    for command in ("summary", "score"):
        [words] = [words for words in printed if words[:2] == ["earmark", command]]
        assert (advised := cli(*words[1:])).status == 0 and advised.rows


@pytest.mark.parametrize("mine", ["earmark-demo", "earmark-demo/marks.tsv", "earmark-demo/.hidden"])
def test_the_demo_overwrites_nothing(cli, tmp_path, mine):
    Path(mine).parent.mkdir(exist_ok=True)
    Path(mine).write_text("mine")
    run = cli("demo")
    assert run.status == 1 and "new or empty folder" in run.err
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]


def test_the_generated_calls_are_where_the_table_says(tmp_path):
    for call in (calls := synthetic.write_recordings(tmp_path, hours=1)):
        samples, rate = soundfile.read(call.filename)
        onset, offset = round(call.onset * rate), round(call.offset * rate)
        assert samples[onset:offset].std() > 1.2 * samples[onset - rate // 5 : onset].std()
        assert abs(samples).max() < 1
    assert {call.event_label for call in calls} == set(synthetic.CLASSES)

"""benchmarks/field.py, on generated sets."""

import csv
import io
from collections import Counter
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
import sounds

from earmark.labels.data import read_all


@pytest.fixture(autouse=True)
def benchmarks(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    top = tmp_path_factory.mktemp("sets")
    for seed, part in enumerate(["train", "test"]):
        sounds.write_clips(top / "clips" / part, each=6, seed=seed)
        for kind, others in [("timed", "*.csv"), ("lists", "*.tsv")]:
            folder = sounds.write_recordings(top / kind / part, count=6, seed=seed)
            for path in [*folder.glob("*.txt"), *folder.glob(others)]:
                path.unlink()
    return top


class Oracle:
    """Finds each true event of a set, a beep as a knock, and one more event where nothing is."""

    def __init__(self, field):
        rows = [(one.name, *e) for one in field.train + field.test for e in one.annotation.events]
        rows += [(one.name, 0, 0.3, "chirp") for one in field.train + field.test]
        table = pd.DataFrame(rows, columns=["filename", "onset", "offset", "event_label"])
        self.found = table.replace("beep", "knock")

    def detect(self, names):
        return self.found[self.found.filename.isin(names)]

    def suggest(self, names, count, labels):
        found = self.detect(names)
        known = set(zip(labels.filename, labels.onset, strict=True))
        return found[[row[:2] not in known for row in found.itertuples(index=False)]][:count]


def labelled(sets, kind, regime, scratch):
    field = import_module("field_sets").read_set(sets / kind)
    rng, train = np.random.default_rng(0), lambda _: Oracle(field)
    data = import_module("field_labels").Labeller(field, scratch, rng, train).data(regime)
    return field, read_all(data)


def test_the_figures_of_a_known_answer(sets):
    field = import_module("field_sets").read_set(sets / "timed")
    # Of 24 events, 8 are beeps, and each of the 6 recordings gets a false alarm.
    expected = {"precision": 1600 / 30, "recall": 1600 / 24, "score": 3200 / 54}
    figures = field.assess(Oracle(field), after_weak_labels=False)
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
    assert figures["sequence_errors"] == pytest.approx(1400 / 24)
    assert import_module("field_sets").edit_distance("kitten", "sitting") == 3


@pytest.mark.parametrize(("regime", "count"), [("all", 24), ("start", 6), ("five", 15)])
def test_marks_are_true_events(sets, tmp_path, regime, count):
    field, data = labelled(sets, "timed", regime, tmp_path)
    true, marks = ({(r.name, e) for r in side for e in r[1].events} for side in (field.train, data))
    assert len(marks) == count and marks <= true


@pytest.mark.parametrize("kind", ["timed", "clips"])
def test_five_clips_of_each_class(sets, tmp_path, kind):
    _, data = labelled(sets, kind, "clips", tmp_path)
    assert Counter(one.annotation.labels[0] for one in data) == dict.fromkeys(sounds.CLASSES, 5)
    assert all(soundfile.read(one.name)[0].std() > 0.02 for one in data)


def test_weak_pieces_hold_all_the_audio_and_cut_no_event(sets, tmp_path):
    field, data = labelled(sets, "timed", "weak", tmp_path)
    pieces, whole = ([soundfile.read(one.name)[0] for one in side] for side in (data, field.train))
    assert len(pieces) > len(whole)
    np.testing.assert_array_equal(np.concatenate(pieces), np.concatenate(whole))
    for piece, one in zip(pieces, data, strict=True):
        assert abs(piece[:20]).max() < 0.03
        assert bool(one.annotation.labels) == (abs(piece).max() > 0.05)


@pytest.mark.parametrize("regime", ["review", "random"])
def test_verdicts_are_truthful(sets, tmp_path, regime):
    field, data = labelled(sets, "timed", regime, tmp_path)
    true = {one.name: one.annotation.events for one in field.train}
    assert {one.name: one.annotation.events for one in data} == true
    refusals = [(one.name, mark) for one in data for mark in one[1] if mark.presence == "absent"]
    assert {mark.label for _, mark in refusals} == {"chirp", "knock"}
    for name, mark in refusals:
        assert (mark.onset, mark.offset, mark.label) not in true[name]
        assert mark.sampled == (regime == "random")


def test_correlation_is_pearsons():
    rng = np.random.default_rng(0)
    frames, template = rng.random((30, 5), np.float32), rng.random((4, 5), np.float32)
    direct = [np.corrcoef(frames[at : at + 4].ravel(), template.ravel())[0, 1] for at in range(27)]
    found = import_module("field_correlation").correlation(frames, template)
    np.testing.assert_allclose(found[:27], direct, atol=1e-5)


def test_the_command(sets, tmp_path, capsys, short_training):
    def run(*arguments):
        import_module("field").main(list(map(str, arguments)))
        return list(csv.DictReader(io.StringIO(capsys.readouterr().out), delimiter="\t"))

    # Half a minute that holds three of the sounds, so that there are alarms to count.
    samples, _ = sounds.scene(sounds.CLASSES, np.random.default_rng(9))
    noise = np.random.default_rng(9).normal(0, 0.002, 30 * sounds.RATE - len(samples))
    sounds.write(tmp_path / "night.wav", np.concatenate([samples, noise]))
    *seeds, mean = run(
        sets, "--methods", "correlation", "--labels", "five", "--background", tmp_path
    )
    assert [row["seed"] for row in [*seeds, mean]] == ["0", "1", "2", "mean"]
    assert float(mean["score"]) > 85 and mean["alarms"] == "6.0"
    rows = run(sets / "clips", sets / "lists", "--labels", "clips", "weak", "--seeds", 0)
    assert [(row["set"], row["labels"]) for row in rows] == [("clips", "clips"), ("lists", "weak")]
    assert rows[0]["score"] == "100.0" and rows[1]["recall"]
    with pytest.raises(SystemExit, match="has no folder train"):
        run(tmp_path)

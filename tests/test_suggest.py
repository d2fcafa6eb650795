"""Which events are asked about, and the thresholds that a model keeps. All audio is synthetic."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sounds
from hypothesis import given, settings
from hypothesis import strategies as st

import earmark
from earmark.applying import Source
from earmark.labels.annotation import NO_CLASS, Annotation, Detection, Mark, Recording
from earmark.suggesting import choose, selection
from earmark.suggesting.selection import Posterior
from earmark.suggesting.shortlist import Shortlist

quick = settings(max_examples=40, deadline=None, derandomize=True)
COLUMNS = ["filename", "onset", "offset", "event_label"]


def find(onset, offset, label="beep", score=0.6):
    return Detection(onset, offset, label, score, 0, 8000)


@pytest.fixture(scope="module")
def truth(recording_folder):
    table = pd.read_csv(recording_folder / "events.tsv", sep="\t")
    return table.assign(filename=[str(recording_folder / name) for name in table.filename])


@pytest.fixture(scope="module")
def from_one_mark(truth):
    return earmark.train(truth.groupby("event_label").head(1))


def is_true(events, truth):
    pairs = events.reset_index().merge(truth, on=["filename", "event_label"])
    shared = pairs[["offset_x", "offset_y"]].min(axis=1) - pairs[["onset_x", "onset_y"]].max(axis=1)
    return events.index.isin(pairs["index"][shared > 0.3 * (pairs.offset_y - pairs.onset_y)])


def test_rounds_of_verdicts_never_repeat_a_question(from_one_mark, truth, recording_folder):
    labels = truth.groupby("event_label").head(1).assign(present="yes")
    for answer in "unsure", "no", "yes":
        asked = from_one_mark.suggest(recording_folder, count=6, labels=labels)
        assert list(asked.columns) == [*COLUMNS, "score"] and len(asked) == 6
        assert not is_true(asked, labels).any()
        labels = pd.concat([labels, asked[COLUMNS].assign(present=answer)])
    assert set(labels.event_label[3:]) == set(sounds.CLASSES)


def test_the_command_gives_what_python_does(cli, from_one_mark, truth, recording_folder, tmp_path):
    from_one_mark.save("model")
    truth.head(20).to_csv("labels.csv", index=False)
    run = cli("suggest", "model", recording_folder, "--labels", "labels.csv", "-n", 5)
    asked = from_one_mark.suggest(recording_folder, 5, "labels.csv")
    assert [(row["filename"], float(row["onset"])) for row in run.rows] == [
        *zip(asked.filename, asked.onset, strict=True)
    ]
    before = (tmp_path / "labels.csv").read_text()
    run = cli("suggest", "model", recording_folder, "--labels", "labels.csv", "-o", "labels.csv")
    assert run.status == 1 and (tmp_path / "labels.csv").read_text() == before
    run = cli("suggest", "model", recording_folder, "missing.wav", "-n", 2)
    assert (run.status, len(run.rows)) == (1, 2) and "missing.wav" in run.err


def test_a_table_with_no_rows_yet_answers_nothing(cli, model_file, recording_folder, tmp_path):
    (tmp_path / "labels.csv").write_text("filename,onset,offset,event_label,present\n")
    run = cli("suggest", model_file, recording_folder / "take0.wav", "--labels", "labels.csv")
    assert run.status == 0 and run.out == cli("suggest", model_file, run.rows[0]["filename"]).out


def test_sounds_that_the_networks_missed_are_asked_about(from_one_mark, truth):
    name = truth.filename.iloc[-1]
    source = Source(name, Path(name))
    chosen = choose(from_one_mark.fitted, [(source, [])], [], 4)
    asked = pd.DataFrame([(name, *event[:3]) for _, event in chosen], columns=COLUMNS)
    assert len(asked) == 4 and is_true(asked, truth).all()
    assert max(event.score for _, event in chosen) < 0.5


def test_a_checked_recording_and_silence_give_no_questions(from_one_mark, truth):
    name = truth.filename.iloc[0]
    checked = pd.DataFrame([(name, 0, 5.0, None, "no")], columns=[*COLUMNS, "present"])
    asked = from_one_mark.suggest(name, labels=checked)
    assert (asked.onset + asked.offset).min() / 2 > 5
    assert from_one_mark.suggest(
        name, labels=pd.DataFrame({"filename": [name], "event_labels": [""]})
    ).empty
    assert from_one_mark.suggest((np.zeros(40_000), sounds.RATE)).empty
    with pytest.raises(earmark.InputError, match="count"):
        from_one_mark.suggest(name, count=0)


def test_questions_are_unlike_each_other_and_earlier_verdicts(model_file, tmp_path):
    """Three kinds of sound are all taken for beeps, and are equally doubtful."""
    samples, events = sounds.scene(list(sounds.CLASSES) * 8, np.random.default_rng(1))
    path = sounds.write(tmp_path / "take.wav", samples)
    found = [(Source(str(path), path), [find(onset, offset) for onset, offset, _ in events])]
    kinds, model = {onset: label for onset, _, label in events}, earmark.load(model_file).fitted
    assert {kinds[one.onset] for _, one in choose(model, found, [], 3)} == set(sounds.CLASSES)
    rejected = [Mark("beep", *event[:2], "absent") for event in events[:15] if event[2] != "knock"]
    chosen = choose(model, found, [Recording(path, Annotation(rejected))], 2)
    assert [kinds[one.onset] for _, one in chosen] == ["knock", "knock"]


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        ([Mark("beep", 0.9, 1.8)], [1, np.nan, np.nan]),
        ([Mark("beep", 1.2, 1.2)], [1, np.nan, np.nan]),
        ([Mark("beep", 1.9, 3.0)], [np.nan] * 3),
        ([Mark("knock", 1, 2, "absent")], [np.nan, 0, np.nan]),
        ([Mark("knock", 1, 2, "unknown")], [np.nan]),
        ([Mark("beep", 1, 2), Mark(None, 0, 4, "absent")], [1, 0, np.nan]),
        ([NO_CLASS], [0, 0, 0]),
        ([Mark("beep", extent="somewhere")], [np.nan] * 3),
        ([Mark("beep", extent="somewhere"), NO_CLASS], [np.nan, 0, np.nan]),
        ([Mark("beep", extent="clip")], [1, 0, 1]),
    ],
)
def test_what_each_kind_of_label_answers(marks, expected):
    events = [find(1, 2), find(1, 2, "knock"), find(5, 6)]
    shortlist = Shortlist(10, np.random.default_rng(0))
    shortlist.add(Source("take", None), events, Annotation(marks))
    np.testing.assert_array_equal([one.verdict for one in sorted(shortlist.candidates())], expected)


@quick
@given(seed=st.integers(0, 999), count=st.integers(1, 6))
def test_selection_follows_the_equations(seed, count):
    rng, size = np.random.default_rng(seed), 14
    points, classes = rng.normal(0, 0.4, (size, 3)), np.arange(size) % 2
    logits, stakes = rng.normal(0, 1.5, size), rng.uniform(1, 3, 2)
    verdicts = np.append(rng.integers(2, size=4), [np.nan] * (size - 4))
    posterior = Posterior(points, classes, logits)
    posterior.observe(verdicts)
    chosen = posterior.most_telling(
        count, stakes, 1.0 * np.isnan(verdicts), np.eye(size, dtype=bool)
    )

    alike = np.exp(-selection.KERNEL_WIDTH * ((points[:, None] - points) ** 2).sum(axis=2))
    prior = selection.SHARED_ERROR + (1 - selection.SHARED_ERROR) * alike
    precision = np.linalg.inv(selection.ERROR_VARIANCE * prior * (classes[:, None] == classes))
    precision[range(4), range(4)] += selection.doubt(logits[:4]).clip(selection.LEAST_PRECISION)
    gradient = np.nan_to_num(verdicts - 1 / (1 + np.exp(-logits)))
    means = logits + np.linalg.solve(precision, gradient)
    np.testing.assert_allclose(posterior.logits, means, atol=1e-5)
    doubts = selection.doubt(means) * np.isnan(verdicts)
    weights = doubts * (stakes / np.bincount(classes, doubts))[classes]

    def left(asked):
        observed = np.diag(doubts * np.isin(range(size), asked))
        return weights @ np.linalg.inv(precision + observed).diagonal()

    for done in range(count):
        others = set(range(4, size)) - set(chosen[:done])
        best = min(left([*chosen[:done], one]) for one in others)
        assert left(chosen[: done + 1]) == pytest.approx(best, rel=1e-5)


def test_the_shortlist_stays_small_and_keeps_a_rare_class():
    shortlist = Shortlist(50, np.random.default_rng(0))
    for number in range(20):
        events = [find(at, at + 0.5, score=(0.6, 0.001)[at % 2]) for at in range(500)]
        events += [find(0, 1, "knock", 0.01)] * (number == 3)
        shortlist.add(Source(str(number), None), events, Annotation())
    kept = shortlist.candidates()
    assert len(kept) == 50 and len({one.source.name for one in kept}) > 10
    assert [one.event.label for one in kept].count("knock") == 1
    assert sum(one.event.score == 0.6 for one in kept) > 40


def test_thresholds_are_saved_and_used_unless_overridden(
    cli, truth, recording_folder, short_training
):
    model = earmark.train(truth)
    every = model.detect(recording_folder, threshold=0)
    strict = every.score[every.event_label == "beep"].max()
    model.thresholds = {"beep": strict, "knock": 0}
    model.save("model")
    own = every.event_label.map({"beep": strict, "knock": 0, "chirp": 0.5})
    expected = every[every.score >= own].reset_index(drop=True)
    assert earmark.load("model").detect(recording_folder).equals(expected)
    assert len(cli("detect", "model", recording_folder).rows) == len(expected) < len(every)
    assert len(cli("detect", "model", recording_folder, "--threshold", 0).rows) == len(every)
    assert len(model.detect(recording_folder, {"beep": 0, "chirp": 0})) == len(every)


def test_thresholds_are_checked_and_survive_an_update(clip_folder, short_training, tmp_path):
    model = earmark.train(clip_folder, output=tmp_path / "model")
    assert (
        "thresholds"
        not in json.loads(zipfile.ZipFile(tmp_path / "model").read("model.json"))["fields"]
    )
    for wrong in {"dog": 0.5}, {"beep": 1.5}, {"beep": float("nan")}, {"beep": "high"}:
        with pytest.raises(earmark.InputError, match="threshold"):
            model.thresholds = wrong
    model.thresholds["beep"] = 0.8
    assert earmark.train(clip_folder, update=model).thresholds == {"beep": 0.8}

"""The Python interface, and the options of `score` and `info` that share its code."""

import inspect
import re
import runpy
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sounds

import earmark
from earmark import InputError, live, synthetic, trained

ROOT = Path(__file__).parents[1]
COLUMNS = ["filename", "onset", "offset", "event_label", "score"]
TRUE = pd.DataFrame(
    [("a.wav", 1, 2, "=owl"), ("a.wav", 4, 5, "=owl"), ("b.wav", 1, 2, "NA"), ("b.wav", 6, 7, "x")],
    columns=COLUMNS[:4],
)
FOUND = pd.DataFrame(
    [
        ("a.wav", 1, 2, "=owl", 0.9),
        ("a.wav", 4.4, 5, "=owl", 0.7),
        ("a.wav", 8, 9, "=owl", 0.3),
        ("b.wav", 1, 2, "NA", 0.6),
        ("b.wav", 3, 4, "$y^$", 0.8),
    ],
    columns=COLUMNS,
)


@pytest.fixture
def tables(cli):
    TRUE.to_csv("true.csv", index=False)
    FOUND.to_csv("found.csv", index=False)


def test_the_default_output_of_score(cli, tables):
    assert cli("score", "true.csv", "found.csv").out == (
        "metric\tprecision\trecall\tf\taeer\n"
        "frame\t56.522\t65.000\t60.465\t1.200\n"
        "event\t40.000\t50.000\t44.444\t1.750\n"
        "event-offset\t40.000\t50.000\t44.444\t1.750\n"
        "class\t44.444\t50.000\t46.667\t1.000\n"
        "class-offset\t44.444\t50.000\t46.667\t1.000\n"
    )


@pytest.mark.parametrize("match", ["onset", "overlap"])
@pytest.mark.parametrize("per_class", [False, True])
def test_score_gives_the_table_of_the_command(cli, tables, match, per_class):
    cli("score", "true.csv", "found.csv", "--match", match, "-o", "s", *["--per-class"] * per_class)
    printed = pd.read_csv("s", sep="\t", keep_default_na=False, na_values="").replace(
        "'=owl", "=owl"
    )
    for sides in (TRUE, FOUND), ("true.csv", FOUND), (TRUE, Path("found.csv")):
        pd.testing.assert_frame_equal(
            earmark.score(*sides, per_class=per_class, match=match), printed
        )


def test_each_class_has_its_counts_and_best_threshold():
    table = earmark.score(TRUE, FOUND, per_class=True, match="overlap").set_index("event_label")
    assert table.loc["=owl"].tolist() == [66.667, 100, 80, 0.5, 2, 3, 2, 0.5, 100]
    assert table.loc["NA", "best_threshold"] == 0.5  # it keeps all, so it is not raised to 0.6
    assert table.loc[["x", "$y^$"], ["true", "found"]].to_numpy().tolist() == [[1, 0], [0, 1]]
    assert table.best_threshold.isna().sum() == 2
    assert earmark.score(TRUE, TRUE, per_class=True).best_threshold.isna().all()
    assert earmark.score(TRUE, FOUND[:0], per_class=True).found.tolist() == [0, 0, 0]


def test_an_array_or_a_table_without_names_is_one_recording():
    true, found = TRUE[:2], FOUND[:1]
    for estimate in found.assign(filename="<samples>"), found.drop(columns="filename"):
        for reference in true, true.drop(columns="filename"):
            assert earmark.score(reference, estimate).recall[1] == 50


def test_bad_input_to_score_is_named():
    with pytest.raises(InputError, match="estimate, row 1: the offset"):
        earmark.score(TRUE, FOUND.replace(4.4, 9))
    with pytest.raises(InputError, match="reference: has no onset"):
        earmark.score(TRUE[["filename", "event_label"]], FOUND)
    with pytest.raises(InputError, match="'onset' or 'overlap', not 'iou'"):
        earmark.score(TRUE, FOUND, match="iou")


def test_the_picture_of_precision_against_recall(cli, tables):
    figure = earmark.plot_precision_recall(TRUE, FOUND, match="overlap")
    curve, best = figure.axes[0].lines
    np.testing.assert_allclose(curve.get_xydata(), [[50, 100], [100, 100], [100, 200 / 3]])
    assert best.get_xydata().tolist() == [[100, 100]]
    assert figure.axes[0].get_title() == "=owl (2 true)\nbest threshold 0.5: F 100"
    run = cli("score", "true.csv", "found.csv", "--plot", "curves.png")
    assert run == cli("score", "true.csv", "found.csv")
    assert Path("curves.png").read_bytes().startswith(b"\x89PNG")
    run = cli("score", "true.csv", "true.csv", "--plot", "none.png")
    assert (run.status, run.out) == (1, "") and "the column score" in run.err


def test_scores_are_read_from_raven_tables(cli, model_file, recording_folder):
    take = recording_folder / "take0.wav"
    tables = []
    for form in "dcase", "raven":
        cli("detect", model_file, take, "--format", form, "-o", f"{form}.txt")
        tables.append(earmark.score(take.with_suffix(".txt"), f"{form}.txt", per_class=True))
    assert tables[0].equals(tables[1]) and tables[0].best_threshold.notna().any()


def lanes(figure):
    """The onsets of the found events, by class."""
    above = figure.axes[0]
    onsets = [[bar.vertices[0, 0] for bar in one.get_paths()] for one in above.collections[1::2]]
    return dict(zip([name.get_text() for name in above.get_yticklabels()], onsets, strict=True))


def test_plot_draws_the_events_of_its_recording(tables):
    samples = np.random.default_rng(0).normal(0, 0.001, 10 * sounds.RATE)
    samples[5 * sounds.RATE] = 0.9
    path = sounds.write("a.wav", samples)
    assert lanes(earmark.plot(path.absolute(), FOUND)) == {"=owl": [1, 4.4, 8]}
    assert lanes(earmark.plot((samples, sounds.RATE), FOUND[3:4])) == {"NA": [1]}
    assert lanes(earmark.plot(path, FOUND[3:])) == lanes(earmark.plot(path)) == {}
    part = earmark.plot(path, "found.csv", TRUE, start=3, end=6)
    assert lanes(part) == {"=owl": [4.4]} and part.axes[1].get_xlim() == (3, 6)
    [image] = part.axes[1].images
    levels, (left, right, *_) = image.get_array().sum(axis=0), image.get_extent()
    assert np.linspace(left, right, len(levels))[levels.argmax()] == pytest.approx(5, abs=0.01)
    assert part._repr_png_().startswith(b"\x89PNG")
    for audio, more, message in [
        ((samples, sounds.RATE), {}, "names 2 recordings"),
        ([path, "b.wav"], {}, "one recording, not 2"),
        (path, {"start": 11}, "lasts 10 s"),
    ]:
        with pytest.raises(InputError, match=message):
            earmark.plot(audio, FOUND, **more)


def test_a_dataframe_trains_the_model_that_its_file_trains(cli, recording_folder, clip_folder):
    path = recording_folder / "events.tsv"
    table = pd.read_csv(path, sep="\t")
    table["filename"] = [recording_folder / name for name in table.filename]
    models = [earmark.train([data, clip_folder], "lrm-nmd") for data in (table, path)]
    found, expected = (model.detect(recording_folder / "take0.wav") for model in models)
    assert len(found) and found.equals(expected)
    assert models[0].training["data"] == [str(clip_folder)]


def test_info_shows_thresholds_and_no_internals(cli, model_file):
    assert "0.5 for every class" in cli("info", model_file).out
    model = earmark.load(ROOT / "tests/models_v2/earmark.earmark")
    model.thresholds, model.training["data"] = {model.classes[0]: 0.25}, []
    model.save("m")
    facts, table, *_ = cli("info", "m").out.split("\n\n")
    assert [re.split("  +", line)[0] for line in facts.splitlines()] == [
        *("method", "encoder", "recordings", "audio", "seed"),
        *("listens to", "time step", "thresholds"),
    ]
    ends = [re.split("  +", line)[-1] for line in table.splitlines()]
    assert ends[:3] == ["threshold", "0.25", "0.5 (default)"]


def test_the_example_script(tmp_path, monkeypatch):
    # The quickest method, as the demo's test trains the default one on such sound.
    monkeypatch.setitem(vars(earmark), "train", partial(earmark.train, method="lrm-nmd"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    names = runpy.run_path(str(ROOT / "examples/tour.py"))
    events, counts = names["events"], names["counts"]
    assert names["scores"].hits.sum() > 5 and len(names["asked"])
    assert counts.events.sum() == len(events) and len(counts) == 2 * 3 * 3
    first = events[events.filename == names["recording"]]
    assert sorted(names["live"].onset) == first.onset.tolist()
    assert {path.name for path in Path().glob("*.png")} == {"events.png", "thresholds.png"}


def test_the_code_in_the_docs(cli, short_training):
    calls = synthetic.write_recordings("recordings", hours=1)
    pd.DataFrame(calls).to_csv("truth.tsv", sep="\t", index=False)
    pd.DataFrame(synthetic.first_of_each(calls, 2)).to_csv("marks.tsv", sep="\t", index=False)
    pages = "".join((ROOT / f"docs/{page}.md").read_text() for page in ("python", "scoring"))
    names = {}
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", pages, re.M | re.S):
        if language == "python":
            exec(code, names)
        for line in code.splitlines() if language == "sh" else ():
            if line.startswith("earmark ") and "demo" not in line:
                assert (run := cli(*line.split()[1:])).status == 0, run.err
    assert names["model"].classes == list(synthetic.CLASSES)
    assert Path("events.png").exists() and Path("thresholds.png").exists()


def test_arguments_in_the_wrong_place_are_explained(model_file):
    audio = np.zeros(sounds.RATE), sounds.RATE
    with pytest.raises(InputError, match="not DataFrame"):
        earmark.plot(FOUND, audio)
    with pytest.raises(InputError, match="numbers of seconds"):
        earmark.plot(audio, start="1:00")
    with pytest.raises(InputError, match="is a model"):
        earmark.score(model_file, FOUND)
    assert earmark.plot(audio, start=None).axes[1].get_xlim() == (0, 1)


def test_a_notebook_can_read_every_signature():
    functions = [getattr(earmark, name) for name in earmark.__all__ if name.islower()]
    for owner in trained.Model, live.Stream:
        functions += [one for one in vars(owner).values() if inspect.isfunction(one)]
    assert all(inspect.signature(function).parameters for function in functions)


def test_a_path_that_cannot_be_reached_is_not_called_missing(tmp_path):
    (loop := tmp_path / "loop").symlink_to(loop)
    with pytest.raises(earmark.InputError, match="symbolic links"):
        earmark.train(loop)

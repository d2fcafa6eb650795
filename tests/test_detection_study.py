import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile
from loopback import server  # noqa: F401
from sounds import RATE, write_clips
from test_dcase import items_2013, serve_2013
from test_workflow import Study, edited

from earmark.events.metrics import METRICS
from earmark.files import write_json
from earmark.labels.annotation import Event
from earmark.labels.clips import read_clips
from earmark_study.corpus import survey
from earmark_study.datasets.dcase_scenes import SceneFile, SceneSet
from earmark_study.detection import scoring, search
from earmark_study.detection.scenes import write_scenes
from earmark_study.report.detection import exhibits


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return survey(read_clips(write_clips(tmp_path_factory.mktemp("clips"), 5)), "x", "", True)


def write(corpus, folder, noise, snr=(20,)):
    folder.mkdir()
    return write_scenes(corpus, {"n": noise}, folder, 0, snr, ["high"], 2, 5)


def test_the_splits_share_no_clip_and_no_noise(corpus, tmp_path, monkeypatch):
    used, waveform = [], corpus.waveform
    monkeypatch.setattr(corpus, "waveform", lambda clip: used.append(clip) or waveform(clip))
    scenes = write(corpus, tmp_path / "a", np.repeat([1.0, -1.0], RATE))
    trained = [corpus.paths.index(str(path)) for path, _ in scenes.training]
    assert sorted(used + trained) == list(range(15))
    for scene in scenes.scenes:
        first_second = soundfile.read(scene.path, RATE)[0]
        assert set(np.sign(first_second)) == {1 if scene.split == "development" else -1}
    # Another SNR leaves the scenes that were there as they were.
    more = write(corpus, tmp_path / "b", np.repeat([1.0, -1.0], RATE), [0, 20])
    assert [s[1:] for s in more.scenes if s.snr == 20] == [s[1:] for s in scenes.scenes]


def test_the_search_sees_development_scenes_only_and_its_best_is_used(corpus, tmp_path):
    scenes = write(corpus, tmp_path / "scenes", np.random.default_rng(0).normal(size=12 * RATE))
    scenes.save(tmp_path)
    assert SceneSet.load(tmp_path) == scenes
    unseen = [s._replace(path="absent") if s.split == "test" else s for s in scenes.scenes]
    blind, model = scenes._replace(scenes=unseen), scoring.train("exemplar-nmf", scenes, 0).fitted
    stored, trials = [str(tmp_path / "0.npz")], [str(tmp_path / "0.json")]
    search.save_likelihoods(model, blind, stored[0])
    likelihoods = search.load_likelihoods(blind, stored[0])
    tried = search.search(model, blind, likelihoods, [1000, 0.02], [0.9, 0.999], [0.1])
    assert [trial["f"] > 0 for trial in tried] == [False, False, True, True]
    write_json(trials[0], tried)
    best = search.ranked_trials(trials)[0][0]

    found = search.find_tuned_events(model, scenes, trials, stored)
    assert found == scoring.find_events(replace(model, stay=best["stay"]), scenes)
    scoring.write_table(scenes, {"exemplar-nmf": found}, table := str(tmp_path / "d.tsv"))
    rows = pd.read_csv(table, sep="\t").set_index(["split", "metric"])
    assert rows.loc["development", "f"].mean() == pytest.approx(best["f"], abs=0.01)
    assert rows.loc[("test", "frame"), "f"] > 70
    shown = {one.name: one for one in exhibits(table, scenes, {"exemplar-nmf": found}, tried)}
    assert "tuned on" in shown["detection-table-1"].title
    assert list(shown["detection-table-1"].content) == [
        "Measure",
        "Event",
        "Class-wise event",
        "Frame",
    ]
    assert shown["detection-summary"].content["F, frame"][0] == f"{rows.f['test', 'frame']:.1f}"


def test_live_scenes_are_averaged_over_files_and_annotators():
    one, many = [Event(0, 1, "a")], [Event(t, t + 1, "a") for t in (0, 2, 4)]
    scenes = [SceneFile("x", "test", None, None, [one, many])]
    assert scoring.score_scenes(scenes, {"x": one})[1].recall == pytest.approx(200 / 3)


def test_the_workflow_on_dcase_2013_and_its_re_runs(server, tmp_path):  # noqa: F811
    serve_2013(server, items_2013())
    study, results = Study(tmp_path), "results/dcase2013"
    block = {"method": ["exemplar-nmf"], "sparsity": [0.3], "background_sparsity": [0.3]}
    target = ("--", f"{results}/work/exhibits/detection")

    def config(**changes):
        return {"dataset": "dcase2013", "source": server.url, "detection": block | changes}

    study.run(*target, **config())
    rows = pd.read_csv(study.directory / results / "detection.tsv", sep="\t")
    assert " ".join(rows) == "method split snr density metric precision recall f aeer"
    assert list(rows.metric) == list(METRICS) * 6
    assert set(rows.snr.dropna()) == {-6, 0, 6}
    assert rows.f[rows.metric == "frame"].min() > 60
    index = json.loads((study.directory / target[1] / "index.json").read_text())
    tables = {one["file"]: one.get("rows") for one in index}
    assert tables["detection-table-1.tsv"][2][::2] == ["F", "46.8", "36.7", "65.2"]
    assert "16.7" in tables["detection-table-2.tsv"][0]

    scoring = {"detection_tuned": 1, "detection": 1, "detection_exhibits": 1}
    assert study.jobs(*target, **config(sparsity=[0.3, 1.0], stay=[0.5])) == scoring | {
        "detection_likelihoods": 1,
        "detection_search": 2,
    }
    with edited(study.checkout / "src" / "earmark_study" / "report" / "detection.py"):
        assert study.jobs(*target, **config()) == {"detection_exhibits": 1}
    with edited(study.checkout / "src" / "earmark" / "nmf" / "engines" / "exemplar_pivoting.py"):
        assert study.jobs(*target, **config())["detection_likelihoods"] == 1

import json
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from unittest.mock import Mock

import numpy as np
import pytest
import soundfile
import yaml
from small_corpus import write_tone, write_tones

from earmark.audio.features import MelSettings
from earmark.errors import InputError
from earmark.labels.clips import read_clips
from earmark_study import fingerprints
from earmark_study.classification import batch, spectrograms
from earmark_study.classification.accuracy import Setting
from earmark_study.classification.baselines import cross_tuned
from earmark_study.classification.batch import run_batch
from earmark_study.classification.grid import METHODS, batches
from earmark_study.classification.segments import plan_fold
from earmark_study.classification.spectrograms import Spectrograms, configured, extract
from earmark_study.classification.trial import Fold
from earmark_study.config import canonical
from earmark_study.corpus import survey

NOISE = {"hiss": np.random.default_rng(0).normal(0, 0.1, 24_000).astype(np.float32)}
NMD = {"lags": 12, "iterations": 30}
SINGLE = Setting("single", "", "clean", n_train="all", sparsity=5, label_weight=100)
WEAK = Setting("weak", "", "clean", overlap=0, n_labels=5, sparsity=5, label_weight=5)


def corpus_in(folder):
    return survey(read_clips(folder), "tones", "", False)


def fold_of(corpus, method="lrm-nmd"):
    model = METHODS[method].model
    settings = resolve_name(model).default_features if model else MelSettings()
    features = extract(corpus, NOISE, "clean", 0, settings.for_rate(corpus.rate), summed=not model)
    return Fold(1, 0, corpus.labels, plan_fold(corpus.labels, 0, 1), features)


def predict(method, trial):
    method = METHODS[method]
    options = {"model": method.model} if method.model else NMD if method.is_nmd else {}
    return resolve_name(method.classify)(trial, **options)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tones")
    return corpus_in(write_tones(folder, clips=10, rates=(8000, 44_100)))


@pytest.fixture(scope="module")
def fold(corpus):
    return fold_of(corpus)


@pytest.mark.parametrize("method", ["lrm-nmd", "s-nmd", "e-nmd", "gmm", "svm", "earmark"])
@pytest.mark.parametrize("n_train", [1, "all"])
def test_every_method_tells_tones_apart_at_mixed_rates(corpus, method, n_train):
    trial = fold_of(corpus, method).trial(SINGLE._replace(n_train=n_train))
    assert np.mean(predict(method, trial) == trial.answers) >= (0.75 if n_train == 1 else 0.9)


@pytest.mark.parametrize("method", ["lrm-nmd", "earmark"])
def test_tones_are_learned_from_weak_labels(corpus, method):
    trial = fold_of(corpus, method).trial(WEAK)
    assert np.mean(predict(method, trial) == trial.answers) >= 0.9


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("method", ["lrm-nmd", "s-nmd", "gmm", "svm", "earmark"])
@pytest.mark.parametrize("setting", [SINGLE, WEAK._replace(n_labels=1)])
def test_the_least_data_with_silent_and_tiny_clips_gives_predictions(tmp_path, method, setting):
    write_tones(tmp_path, clips=3)
    for n in range(3):
        soundfile.write(tmp_path / "a" / f"{n}.wav", np.zeros(800), 8000)
        soundfile.write(tmp_path / "b" / f"{n}.wav", [0.5, -0.5], 8000)
    predictions = predict(method, fold_of(corpus_in(tmp_path), method).trial(setting))
    assert len(predictions) == 8
    assert set(predictions) <= {0, 1, 2, 3}


@pytest.mark.parametrize("setting", [SINGLE, WEAK, WEAK._replace(overlap=100, n_labels=1)])
def test_no_test_clip_reaches_training(fold, setting):
    clips = list(fold.spectrograms.clips)
    for clip in fold.plan["test"]:
        clips[clip] = np.full_like(clips[clip], np.nan)
    poisoned = Fold(1, 0, fold.labels, fold.plan, fold.spectrograms._replace(clips=clips))
    trial = poisoned.trial(setting)
    given = [*trial.segments, *trial.noise, *(clip for own in trial.isolated for clip in own)]
    assert all(np.isfinite(part).all() for part in given)
    assert all(np.isnan(clip).all() for clip in trial.tests)


def test_a_model_that_needs_clips_refuses_weak_mode(fold):
    with pytest.raises(InputError, match="exemplar-nmf has no weak mode"):
        predict("exemplar-nmf", fold.trial(WEAK._replace(method="exemplar-nmf")))


def test_n_train_limits_the_start_too(fold):
    trial = fold.trial(SINGLE._replace(n_train=2))
    assert trial.labels.sum(axis=0).tolist() == [len(own) for own in trial.isolated] == [2] * 4


@pytest.mark.parametrize("snr", [20, 3, 0])
def test_mixes_have_their_snr_and_spare_the_noise_atoms_stretch(corpus, monkeypatch, snr):
    heard = []
    monkeypatch.setattr(
        spectrograms, "spectrogram", lambda audio, _: heard.append(audio[0]) or np.ones((1, 40))
    )
    marked = np.where(np.arange(24_000) < 8000, np.nan, NOISE["hiss"])
    extract(corpus, {"hiss": marked}, snr, 0, configured({}, corpus.rate), summed=True)
    *mixes, atom = heard
    assert np.isnan(atom).all()
    for clip, mix in enumerate(mixes):
        clean = corpus.waveform(clip)
        ratio = np.sum(clean**2) / np.sum((mix - clean) ** 2)
        assert 10 * np.log10(ratio) == pytest.approx(snr, abs=0.01)


def test_features_are_normalised_and_stored_whole(fold, tmp_path):
    fold.spectrograms.save(tmp_path / "features.npz")
    clips, noise, settings = Spectrograms.load(tmp_path / "features.npz")
    assert (settings, len(noise)) == (fold.spectrograms.settings, 1)
    for clip, original in zip(clips, fold.spectrograms.clips, strict=True):
        assert np.array_equal(clip, original)
        assert np.linalg.norm(clip) == pytest.approx(1, abs=1e-5)
        assert clip.any(axis=0).sum() == 40


@pytest.mark.parametrize(
    ("features", "rate", "band_range"),
    [
        ({}, 44_100, (300, 18_000)),
        ({}, 8000, (300, 3680)),
        ({}, 250_000, (300, 115_000)),
        ({"low": 20_000, "high": 60_000}, 250_000, (20_000, 60_000)),
        ({"high": 9000}, 8000, (300, 3680)),
    ],
)
def test_a_band_range_of_ones_own_stands_where_it_fits(features, rate, band_range):
    settings = configured(features, rate)
    assert (settings.low, settings.high) == pytest.approx(band_range)


def test_each_half_is_scored_with_the_choice_of_the_other():
    right_on_even, right_on_odd = [0, 9, 2, 9], [8, 1, 8, 3]
    assert cross_tuned([right_on_even, right_on_odd], np.arange(4)).tolist() == [8, 9, 8, 9]


def test_settings_share_their_training_and_report_what_was_possible(fold, tmp_path, capsys):
    settings = [WEAK._replace(label_weight=0, n_labels=n) for n in (1, 4, 5)]
    settings += [SINGLE._replace(n_train=n) for n in (10, "all")]
    run_batch(fold, settings, METHODS["lrm-nmd"].classify, NMD, "", tmp_path / "rows.json")
    rows = json.loads((tmp_path / "rows.json").read_text())
    assert [(row["n_labels"], row["n_train"]) for row in rows] == [(1, None), (3, None), (None, 6)]
    assert capsys.readouterr().out.count("of CPU") == 2


def test_a_job_trains_only_the_settings_that_are_new_to_it(fold, tmp_path, capsys):
    def trainings(*n_train, fold=fold, options=NMD, code="first"):
        settings = [SINGLE._replace(n_train=n) for n in n_train]
        run_batch(fold, settings, METHODS["lrm-nmd"].classify, options, code, tmp_path / "rows")
        return capsys.readouterr().out.count("of CPU")

    assert trainings(1) == 1
    assert trainings(1, 2) == 1
    partly_kept = (tmp_path / "rows").read_text()
    assert trainings(1, 2) == 2  # forced
    assert (tmp_path / "rows").read_text() == partly_kept
    assert trainings(2) == 0
    for change in (
        {"code": "other"},
        {"options": {"lags": 5}},
        {"fold": replace(fold, stamp=(1,))},
    ):
        trainings(1, 2)
        assert trainings(2, **change) == 1


def test_a_killed_job_keeps_its_finished_trainings(fold, tmp_path, capsys, monkeypatch):
    settings = [SINGLE._replace(n_train=n) for n in (1, 2, 3)]
    arguments = fold, settings, METHODS["lrm-nmd"].classify, NMD, "", tmp_path / "rows"
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(batch, "_SECONDS_BETWEEN_SAVES", -1)
        patch.setattr(Fold, "trial", Mock(side_effect=[fold.trial(settings[0]), KeyboardInterrupt]))
        run_batch(*arguments)
    assert capsys.readouterr().out.count("of CPU") == 1
    run_batch(*arguments)
    assert capsys.readouterr().out.count("of CPU") == 2


def test_all_problems_with_the_clips_are_named_together(tmp_path):
    write_tones(tmp_path)
    write_tone(tmp_path / "rare" / "0.wav", 440)
    (tmp_path / "a" / "1.wav").write_text("not audio")
    soundfile.write(tmp_path / "b" / "2.wav", np.zeros(0), 8000)
    with pytest.raises(InputError, match=r"(?s)'rare' has too few.*1\.wav.*2\.wav"):
        corpus_in(tmp_path)


def test_equal_configs_make_equal_jobs():
    def jobs(snr, weight):
        experiment = {"mode": "weak", "method": "lrm-nmd", "label_weight": weight}
        return repr(batches(canonical({"snr": snr, "experiments": [experiment]})))

    assert jobs(["clean", 10], 5) == jobs(["10.0", "clean", "10"], [5.0])
    assert canonical({"dataset": 2016, "tolerance": "1e-4"}) == {
        "dataset": "2016",
        "tolerance": 1e-4,
    }


@pytest.mark.parametrize(
    ("experiment", "cause"),
    [
        ({"mode": "weak", "method": "e-nmd"}, "no method 'e-nmd'"),
        ({"mode": "single", "method": "gmm", "overlap": 50}, "overlap has no meaning"),
        ({"mode": "single", "method": "gmm", "only_snr": [3]}, "no experiment runs"),
    ],
)
def test_a_meaningless_experiment_is_refused(experiment, cause):
    with pytest.raises(InputError, match=cause):
        batches({"snr": ["clean"], "experiments": [experiment]})


def test_the_paper_config_has_every_published_setting():
    root = Path(__file__).parents[1]
    jobs = batches(canonical(yaml.safe_load((root / "config/paper.yaml").read_text())))
    cells = {None: "", "all": "12"}
    run = {tuple(cells.get(c, str(c)) for c in one) for job in jobs.values() for one in job}
    lines = (root / "src/earmark_study/report/published.tsv").read_text().splitlines()[1:]
    assert len(lines) > 483
    assert {tuple(line.split("\t")[1:9]) for line in lines} <= run


def test_a_digest_follows_imports_and_nothing_else(tmp_path, monkeypatch):
    sources = {
        "__init__": "if TYPE_CHECKING:\n    import earmark.aside",
        "top": "def f():\n    from earmark import middle",
        "middle": "from .bottom import x",
        "bottom": "import earmark.top",
        "aside": "",
    }
    (tmp_path / "earmark").mkdir()
    monkeypatch.setattr(fingerprints, "SOURCES", tmp_path)

    def digest(edited=None):
        for name, text in sources.items():
            (tmp_path / "earmark" / f"{name}.py").write_text(text + "\n# edit" * (name == edited))
        fingerprints._checksum.cache_clear()
        return fingerprints.code_digest("earmark.top:f")

    assert [name for name in sources if digest(name) == digest()] == ["aside"]

"""A recording that plays ten times slower is the same sound, in a time of its own."""

from unittest.mock import Mock

import numpy as np
import pandas as pd
import soundfile
from sounds import CLASSES, RATE, guano, scene, write, write_recordings

import earmark
from earmark.audio.features import MelSettings
from earmark.events.plots import draw_timeline
from earmark.labels.annotation import Annotation, Mark, Recording
from earmark.model import Options
from earmark.nmf.lrm_nmd import LrmNmd
from earmark.training import fit


def slowed(path, to):
    return guano(write(to, soundfile.read(path, dtype="int16")[0], RATE // 10), "TE: 10")


def test_results_are_in_the_files_own_time(cli, model_file):
    plain = write("plain.wav", scene(CLASSES, np.random.default_rng(0))[0])
    slow = slowed(plain, "slow.wav")
    one, other = (
        pd.DataFrame(cli("detect", model_file, path, "--format", "raven").rows)
        for path in (plain, slow)
    )
    assert tuple(one.Annotation) == tuple(other.Annotation) == CLASSES
    for column, factor in [("Begin Time (s)", 10), ("End Time (s)", 10), ("High Freq (Hz)", 0.1)]:
        np.testing.assert_allclose(other[column].astype(float), one[column].astype(float) * factor)
    axes = draw_timeline(slow, MelSettings().for_rate(RATE), []).axes[1]
    assert axes.get_xlim() == (0, soundfile.info(slow).duration)
    assert max(float(tick.get_text()) for tick in axes.get_yticklabels()) < RATE / 20 / 1000


def test_labels_are_in_the_files_own_time(tmp_path):
    plain, slow = write_recordings(tmp_path / "plain", 3), tmp_path / "slow"
    for path in plain.glob("*.wav"):
        slowed(path, slow / path.name)
    table = pd.read_csv(plain / "events.tsv", sep="\t")
    table[["onset", "offset"]] *= 10
    table.to_csv(slow / "events.tsv", sep="\t", index=False)
    one, other = (earmark.train(home / "events.tsv", "lrm-nmd") for home in (plain, slow))
    assert one.features == other.features
    pd.testing.assert_frame_equal(one.detect(plain), other.detect(plain), atol=0.02)


def test_a_method_sees_true_times_and_frequencies(tmp_path, monkeypatch):
    slow = slowed(write(tmp_path / "a.wav", np.ones(RATE)), tmp_path / "slow.wav")
    given = Mock()
    given.return_value.recordings.return_value = []
    monkeypatch.setattr(LrmNmd, "fit", given)
    known = Annotation(
        [Mark("a", 1, 2, low_freq=100, high_freq=300), Mark("b", extent="somewhere")]
    )
    fit([Recording(slow, known)], "lrm-nmd", Options())
    [seen] = given.call_args.args[0]
    assert list(seen.annotation) == [
        Mark("a", 0.1, 0.2, low_freq=1000, high_freq=3000),
        Mark("b", extent="somewhere"),
    ]

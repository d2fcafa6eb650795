"""Where events end, and what training makes of verdicts. All spectrograms are synthetic."""

import numpy as np
import pytest

from earmark.detector.calibration import Observations, Source, calibrate
from earmark.detector.decoding import Decoder, Durations
from earmark.detector.intake import whole_take
from earmark.detector.memory import Memory
from earmark.detector.resolution import USUAL_FEATURES
from earmark.detector.settings import Settings
from earmark.detector.tails import tail_ends, tightened
from earmark.detector.training_set import TrainingSet
from earmark.detector.verifier import known_references
from earmark.examples import Example
from earmark.labels.annotation import Annotation, Mark

DURATIONS = Durations(np.array([20]), np.zeros(1), np.zeros(1, bool))


def calls(starts, marks, length=20):
    """Each call lasts `length` frames, and its echo then falls by 2 dB a frame."""
    frames = np.full((1000, 48), 1e-3, np.float32)
    envelope = np.append(np.ones(length), 10 ** (-np.arange(1, 40) / 10))
    for start in starts:
        frames[start : start + len(envelope), 10:20] += envelope[:, None]
    take = whole_take(Example(frames, Annotation(marks)), 0)
    return TrainingSet(Memory.of([take]), ["a"], USUAL_FEATURES)


def test_a_tail_ends_at_the_next_sound():
    data = calls([100, 130, 500], [Mark("a", 1, 1.2), Mark("a", 5, 5.2)])
    assert tail_ends(data, data.marks).tolist() == [130, 540]


def test_the_rest_of_a_steady_sound_is_no_tail():
    data = calls([100], [Mark("a", 1, 3)], length=600)
    assert tail_ends(data, data.marks).tolist() == [300]


def test_guesses_end_as_the_marks_do_and_long_ones_are_split():
    data = calls([100, 300, 500, 550], [Mark("a", 1, 1.22)])
    guesses = np.array([(300, 345, 0), (500, 600, 0)])
    parts, origins = tightened(data, guesses, DURATIONS, np.array([32]))
    np.testing.assert_allclose(parts[:, :2], [(300, 323), (500, 523), (550, 573)], atol=1)
    assert origins.tolist() == [0, 1, 1]


def test_the_verifier_learns_rejections_unless_they_are_marked():
    marks = [Mark("a", 1, 1.2), Mark("a", 3, 3.2, "absent"), Mark("a", 1.1, 1.5, "absent")]
    data = calls([100, 300], marks)
    references = known_references(data, data.marks, Settings(), np.random.default_rng(0))
    assert references.targets[references.starts == 300].tolist() == [[0]]
    assert 110 not in references.starts


@pytest.mark.parametrize("reviewed", [False, True])
def test_verdicts_never_count_as_complete_marks(reviewed):
    labelled = np.arange(60) < 30
    evidence = np.zeros((60, 7))
    evidence[:, 0] = np.where(labelled, 6, -9)
    seen = Observations(np.arange(60), np.zeros(60, int), np.zeros(60, int), labelled, reviewed)
    assert calibrate(evidence, seen, 1, Settings())[1].complete[Source.MARKS, 0] != reviewed


@pytest.mark.parametrize("block", [1, 7, 45])
def test_lingering_activity_does_not_hold_an_event_back(block):
    logits = np.full((405, 2, 1), -8, np.float32)
    logits[50:70, 0], logits[70:400, 0] = 5, -2
    decoder, given = Decoder(DURATIONS, Settings()), []
    for at in range(0, len(logits), block):
        given += [(at, one.start, one.stop) for one in decoder.push(logits[at : at + block])]
    assert given[0][1:] == (50, 71) and given[0][0] <= 71 + Settings.longest_fade + 4

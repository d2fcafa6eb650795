from collections import Counter
from itertools import islice, pairwise

import numpy as np
import pytest

from earmark.audio.mixing import rms
from earmark_study.detection.scenes import DENSITIES, build_scene, deal

RATE = 1000
CLIPS = [(np.pad(np.full(300 + 50 * i, i + 1.0), 100), "abc"[i % 3]) for i in range(6)]


def scene(density, snr=0, seconds=120):
    rng = np.random.default_rng(0)
    return build_scene(deal(CLIPS, rng), np.ones(5000), RATE, snr, density, seconds, rng)


@pytest.mark.parametrize("snr", [-6, 0, 6])
def test_events_are_where_the_labels_say_and_at_the_snr(snr):
    samples, events = scene("low", snr)
    inside = np.zeros(len(samples), bool)
    for onset, offset, _ in events:
        where = slice(round(onset * RATE), round(offset * RATE))
        inside[where] = True
        assert 20 * np.log10(rms(samples[where] - 1)) == pytest.approx(snr, abs=1e-4)
    assert np.array_equal(samples != 1, inside)


def test_denser_scenes_have_more_events_and_more_overlap():
    events = [scene(density).events for density in DENSITIES]
    overlaps = [sum(b.onset < a.offset for a, b in pairwise(one)) for one in events]
    assert len(events[0]) < len(events[1]) < len(events[2])
    assert 0 == overlaps[0] < overlaps[1] < overlaps[2]


def test_a_scene_grows_to_hold_its_event():
    samples, events = scene("high", seconds=0.1)
    assert len(events) == 1
    assert events[0].offset < len(samples) / RATE


def test_clips_are_dealt_evenly():
    dealt = islice(deal(CLIPS, np.random.default_rng(1)), 18)
    assert set(Counter(len(waveform) for waveform, _ in dealt).values()) == {3}

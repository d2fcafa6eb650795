"""Hard synthetic audio for the kept model files, and what a model makes of it.

The files in `models_v1` and `models_v2` stand for those that users keep. Each knows a beep and a
knock, in format 1 from two clips of each. Beside it lies what `observe` gave in the release that
wrote it. None of them may change, and nor may this audio.

Those in `WITH_ENCODERS` are small, and were trained with the mocks in `tiny_encoders`.
"""

from functools import cache
from pathlib import Path

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit

from earmark.audio.features import spectrogram
from earmark.detector import front_end, network
from earmark.framewise.method import FrameMethod

KEPT = Path(__file__).with_name("models_v1")
FILES = [KEPT / f"{method}.earmark" for method in ("earmark", "lrm-nmd", "exemplar-nmf")]
FILES.append(KEPT.with_name("models_v2") / "earmark.earmark")
WITH_ENCODERS = [FILES[-1].with_stem(name) for name in ("frame-encoder", "heads")]
MODES = {"beep": (1200, 2400), "knock": (380, 510, 690), "unknown": (850, 1900, 3100)}


def sound(label, rate, rng):
    time = np.arange(int(rng.uniform(0.25, 0.6) * rate)) / rate
    pitch = rng.uniform(0.94, 1.06)
    wave = sum(np.sin(2 * np.pi * hertz * pitch * time) for hertz in MODES[label])
    decay = np.exp(-(time % 0.13) / 0.05) if label == "knock" else 1
    return wave * decay * np.minimum(1, np.minimum(time, time[::-1]) / 0.01)


@cache
def recording(seconds, rate):
    """Loud, faint, overlapping and unknown sounds in noise that swells, with a silent gap."""
    rng = np.random.RandomState(rate)  # NumPy never changes this generator's stream
    time = np.arange(seconds * rate) / rate
    samples = lfilter([1], [1, -0.8], rng.normal(0, 0.002, len(time))) * 3 ** np.sin(time / 3)
    # At 59.8 s a sound crosses the border between two blocks.
    for onset in [*rng.uniform(0, seconds - 1, seconds * 2 // 3), min(59.8, seconds - 1)]:
        wave = sound(rng.choice(list(MODES)), rate, rng) * 10 ** rng.uniform(-2.6, -0.8)
        samples[int(onset * rate) :][: len(wave)] += wave
    samples[9 * rate : 10 * rate] = 0
    return samples.astype(np.float32), rate


def frame_scores(method, frames):
    if isinstance(method, FrameMethod):
        return method.scores(frames)
    logits = network.predict(method.detector.members(method.settings), front_end.all_bands(frames))
    return expit(logits[0]).reshape(len(frames), -1).T


def observe(model):
    """Every third frame's scores, the events and the best classes, by name."""
    seen = {}
    for name, audio in {"long": recording(95, 16_000), "slow": recording(24, 8000)}.items():
        samples, rate = audio
        frames = spectrogram((samples[: 24 * rate], rate), model.features)
        seen[f"{name} frame scores"] = frame_scores(model.fitted, frames)[:, ::3].astype(np.float32)
        clips = [(samples[at * rate : (at + 2) * rate], rate) for at in range(0, 24, 2)]
        tables = {"events": model.detect(audio), "classes": model.classify([*clips, audio])}
        tables["sure events"] = model.detect((samples[: 24 * rate], rate), threshold=0.8)
        for kind, table in tables.items():
            seen[f"{name} {kind} labels"] = table.event_label.to_numpy(str)
            seen[f"{name} {kind} scores"] = table.score.to_numpy()
            if "onset" in table:
                seen[f"{name} {kind} times"] = table[["onset", "offset"]].to_numpy()
    return seen

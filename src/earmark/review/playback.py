"""A stretch of a recording as a browser can play it and a person can hear it."""

import io
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.fft
import soundfile

from earmark.review.library import excerpt, file_rate

_RATE = 44_100
_AUDIBLE = (100, 24_000)  # Hz; a band that ends outside these is brought into them
_MOST_SECONDS, _MOST_SAMPLES = 20, 1 << 21  # of one clip; the page asks for the next
_FADE = 0.003  # seconds, against clicks
_PEAK = 0.5


class Clip(NamedTuple):
    wav: bytes
    stop: float  # where in the recording it ends
    speed: float


def clip(path: Path, start: float, stop: float, low: float, high: float, speed: float) -> Clip:
    """The sound in a box of the spectrogram, at a comfortable level.

    Args:
        path: The recording.
        start: In seconds.
        stop: The clip ends sooner if this is far on.
        low: In Hz. What lies below is filtered out.
        high: Likewise, for what lies above.
        speed: 1 is the file's own. With 0, ultrasound is slowed and infrasound sped up.
    """
    rate = file_rate(path)
    high = min(high, rate / 2)
    speed = speed or (0.1 if high > _AUDIBLE[1] else 10 if high <= _AUDIBLE[0] else 1)
    stop = min(stop, start + _MOST_SECONDS * speed, start + _MOST_SAMPLES / rate)
    count = max(2, round((stop - start) * rate))
    samples = excerpt(path, round(start * rate), round(start * rate) + count)
    # One transform both filters and resamples.
    size = scipy.fft.next_fast_len(count + count // 8, real=True)
    spectrum = scipy.fft.rfft(samples - samples.mean(axis=0), size, axis=0)
    hertz = scipy.fft.rfftfreq(size, 1 / rate)
    spectrum *= np.interp(hertz, [0.85 * low - 1, low, high, 1.1 * high], [0, 1, 1, 0])[:, None]
    stretch = _RATE / rate / speed
    played = scipy.fft.next_fast_len(max(2, round(size * stretch)), real=True)
    sound = scipy.fft.irfft(spectrum, played, axis=0)[: max(2, round(count * played / size))]
    ramp = np.arange(len(sound)) / (_FADE * _RATE)
    sound *= np.minimum(1, np.minimum(ramp, ramp[::-1]))[:, None]
    sound *= _PEAK / (np.abs(sound).max() or 1)
    wav = io.BytesIO()
    soundfile.write(wav, sound, round(rate * speed * played / size), "PCM_16", format="WAV")
    return Clip(wav.getvalue(), stop, speed)

"""Audio from a sound card, through sounddevice and PortAudio."""

import math
import time
from functools import partial
from typing import Any

from earmark.errors import InputError
from earmark.listening.pieces import Break, Notice, Piece, Pieces, Source, reconnecting

_BUFFER_SECONDS = 0.5  # for which the card can go unread
_PIECE_SECONDS = 0.1
_CATCHING_UP = 3.0  # seconds in which audio that was only held up has come
_LEAST_LOSS = 0.5  # seconds; less may be a change of the sound server's latency


def microphone_source(device: str | None, rate: int | None, channels: int) -> Source:
    """A sound card's input.

    Args:
        device: Its number, or part of its name. By default, the system's choice.
        rate: In Hz. By default, the device's own.
        channels: How many to record.
    """
    try:
        import sounddevice
    except ImportError:
        raise InputError(
            'the microphone needs an extra: run pip install ".[microphone]" in earmark\'s folder, '
            "or pipe audio in"
        ) from None
    except OSError:
        raise InputError(
            "the microphone needs PortAudio, which Debian and Ubuntu call libportaudio2"
        ) from None
    try:
        chosen = int(device) if device and device.isdecimal() else device
        found = sounddevice.query_devices(chosen, "input")
    except ValueError, OverflowError, sounddevice.PortAudioError:
        inputs = [one for one in sounddevice.query_devices() if one["max_input_channels"]]
        names = ", ".join(f"{one['index']} ({one['name']})" for one in inputs)
        fault = f"no single microphone matches {device!r}" if device else "no default microphone"
        raise InputError(
            f"{fault}; give --device one of {names}"
            if inputs
            else "there is no microphone; connect one, pipe audio in, or give a SOURCE"
        ) from None
    rate = rate or round(found["default_samplerate"])
    record = partial(_record, sounddevice, found["index"], rate, channels)
    return Source(f"the microphone {found['name']!r}", partial(reconnecting, record))


class Losses:
    """Finds audio that went missing without a reported overrun, as behind a sound server.

    Audio that is held up soon catches up with the clock. After a loss, it stays behind.
    """

    def __init__(self) -> None:
        self._seconds = 0.0
        self._since: float | None = None
        self._lag = self._last_lag = math.inf  # the least in this period, and in the one before

    def after(self, seconds: float, now: float) -> float:
        """The seconds lost, or 0, once so many more `seconds` have come at the time `now`."""
        self._seconds += seconds
        self._lag = min(self._lag, now - self._seconds)
        self._since = now if self._since is None else self._since
        if now - self._since < _CATCHING_UP:
            return 0
        lost = self._lag - self._last_lag
        self._since, self._lag, self._last_lag = None, math.inf, self._lag
        return lost if lost > _LEAST_LOSS else 0


def _record(sounddevice: Any, device: int, rate: int, channels: int) -> Pieces:
    try:
        with sounddevice.InputStream(
            rate, device=device, channels=channels, dtype="float32", latency=_BUFFER_SECONDS
        ) as stream:
            losses = Losses()
            while True:
                samples, overran = stream.read(round(_PIECE_SECONDS * rate))
                if overran:
                    yield Break("had an overrun: it was not read in time, and audio was lost")
                    losses = Losses()
                yield Piece(samples, rate)
                if lost := losses.after(len(samples) / rate, time.monotonic()):
                    yield Notice(f"lost about {lost:.1f} s of audio a few seconds ago")
    except sounddevice.PortAudioError as error:
        raise InputError(f"cannot record at {rate} Hz ({error.args[0]})") from None

"""`earmark.plot`: a recording and its events, as a figure for a notebook or a file."""

from numbers import Real
from typing import TYPE_CHECKING, Any

from earmark.applying import find_sources
from earmark.audio.features import MelSettings
from earmark.audio.reading import expansion, file_duration, measure
from earmark.errors import InputError
from earmark.events.comparing import events_in
from earmark.events.plots import draw_timeline
from earmark.labels.frames import Data

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BANDS = 128
_WINDOW_SAMPLES = 1024
_LONGEST_WINDOW = 0.025  # seconds


def plot(
    audio: Any,
    events: "Data | None" = None,
    reference: "Data | None" = None,
    *,
    start: float | None = None,
    end: float | None = None,
    label_column: str | None = None,
    label: str | None = None,
) -> "Figure":
    """Draw a recording's spectrogram, with a lane of events for each class above it.

    Args:
        audio: One recording: a file, or (samples, rate).
        events: A DataFrame or a table with `onset`, `offset` and `event_label`, such as the result
            of `Model.detect`, or a label file. If it names several recordings in `filename`, only
            the rows of this one are drawn.
        reference: The true events, in the same forms. They are drawn in grey behind the others.
        start: Where the picture begins, in seconds. By default, at 0.
        end: Where it ends. By default, at the end of the recording.
        label_column: The column of labels, where a table has several.
        label: The class of the events that have no label.

    Returns:
        A Matplotlib figure. A notebook shows it, and its `savefig` writes it to a file.

    Example:
        >>> events = model.detect("recordings")
        >>> earmark.plot("recordings/monday.wav", events, start=60, end=90)
    """
    if len(sources := find_sources(audio)) != 1:
        raise InputError(f"plot draws one recording, not {len(sources)}; call it for each")
    [(name, sound)] = sources
    if not all(time is None or isinstance(time, Real) for time in (start, end)):
        raise InputError(f"start and end are numbers of seconds, not {start!r} and {end!r}")
    seconds = file_duration(sound)
    start, stop = start or 0.0, seconds if end is None else min(end, seconds)
    if not 0 <= start < stop:
        raise InputError(
            f"{name} lasts {seconds:g} s, so it has nothing from {start:g} to {stop:g} s"
        )
    path = None if isinstance(sound, tuple) else name
    found, true = (
        None if table is None else events_in(table, path, title, label_column, label)
        for table, title in [(events, "events"), (reference, "reference")]
    )
    features = _features(measure(sound)[1], (stop - start) / expansion(sound))
    return draw_timeline(sound, features, found or [], true, path or "", (start, stop))


def _features(rate: int, seconds: float) -> MelSettings:
    """Bands and frames for the eye. A short stretch gets short windows, which show a bat's call."""
    window = max(64 / rate, min(_LONGEST_WINDOW, _WINDOW_SAMPLES / rate, seconds / 100))
    hop = max(window / 8, min(window / 2, seconds / 2000))
    usual = MelSettings(bands=_BANDS, low=50, window=window, hop=hop, corner=rate / 16)
    return usual.for_rate(rate)

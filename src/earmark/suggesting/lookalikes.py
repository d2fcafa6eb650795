"""Sounds that resemble a class, though the networks did not propose them.

From one or two marks the networks learn a narrow class, and verdicts on their own finds cannot
widen it. So some of the audio is cut into sounds by its energy alone, and the verifier ranks those.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import expit

from earmark.applying import Source, in_file_time
from earmark.audio.features import Analyser, MelSettings
from earmark.audio.reading import Audio, duration, measure, read_stretch
from earmark.detector.event_features import describe
from earmark.detector.method import Earmark
from earmark.detector.segmentation import Segmenter
from earmark.detector.spans import overlaps
from earmark.detector.verifier import middle
from earmark.errors import InputError
from earmark.labels.annotation import Annotation, Detection
from earmark.model import Method
from earmark.suggesting.shortlist import SAME_SOUND
from earmark.threads import parallel_map

_PIECE, _SEARCHED = 6000, 100_000  # frames at once, and in all
_LENGTHS = 3  # a lookalike lasts from a third to three times as long as its class's usual event
_LEAST_OUTPUT = 0.1  # of the verifier, which gives about 1 to an example
_SLOPE, _EVEN_OUTPUT = 10, 0.6  # of the logit by that output, and the output at which it is 0
_HIGHEST_SCORE = 0.49  # `detect` does not report them
_CLAIMED = 0.5  # the score from which a find explains a sound


def stretch_spectrogram(
    audio: Audio, start: float, stop: float, features: MelSettings
) -> np.ndarray:
    """Frames × all bands of the `features`, for the `audio` from `start` to `stop` seconds."""
    rate = measure(audio)[1]
    first, analyser = round(start * rate), Analyser(features, rate, all_bands=True)
    first = min(first, measure(audio)[0] - 1)
    samples = read_stretch(audio, first, max(first + 1, round(stop * rate)))
    return np.concatenate([analyser.push(samples), analyser.flush()])


class Lookalikes:
    """Those in pieces of the `sources` that `rng` draws. Only the default `model` has any."""

    def __init__(self, model: Method, sources: Sequence[Source], rng: np.random.Generator) -> None:
        self._found: dict[str, list[Detection]] = {}
        if isinstance(model, Earmark):
            pieces = list(_pieces(sources, model.features.hop, rng))
            results = parallel_map(lambda piece: _search(model, piece[0].audio, piece[1]), pieces)
            for (source, _), events in zip(pieces, results, strict=True):
                self._found.setdefault(source.name, []).extend(events)

    def among(
        self, source: Source, finds: list[Detection], annotation: Annotation
    ) -> list[Detection]:
        """The `finds` in a `source`, and its lookalikes that no find or `annotation` explains."""
        if not (own := self._found.get(source.name)):
            return finds
        explained = [one[:2] for one in finds if one.score >= _CLAIMED]
        explained += [event[:2] for event in annotation.events]
        is_new = np.ones(len(own), bool)
        is_new[overlaps(_spans(own), _spans(explained))[0]] = False
        # Where a doubtful find is the same sound and class, the higher score stands for both.
        is_kept = np.ones(len(finds), bool)
        for one, other, share in zip(*overlaps(_spans(own), _spans(finds)), strict=True):
            if is_new[one] and share >= SAME_SOUND and own[one].label == finds[other].label:
                is_new[one] = own[one].score > finds[other].score
                is_kept[other] &= not is_new[one]
        return [one for one, keep in zip(finds + own, [*is_kept, *is_new], strict=True) if keep]


def _spans(events: Sequence[tuple]) -> np.ndarray:
    return np.array([event[:2] for event in events], float).reshape(-1, 2)


def _pieces(
    sources: Sequence[Source], hop: float, rng: np.random.Generator
) -> Iterator[tuple[Source, float]]:
    """Recordings with the second at which a piece of each starts."""
    left = _SEARCHED
    for done, source in enumerate(sources[i] for i in rng.permutation(len(sources))):
        try:
            frames = duration(source.audio) / hop
        except InputError:  # the search reports it
            continue
        starts = rng.permutation(np.arange(0, frames, _PIECE))
        for start in starts[: max(1, left // (len(sources) - done) // _PIECE)].tolist():
            yield source, start * hop
            left -= round(min(_PIECE, frames - start))
        if left <= 0:
            return


def _search(model: Earmark, audio: Audio, start: float) -> list[Detection]:
    detector, features, hop = model.detector, model.features, model.features.hop
    try:
        frames = stretch_spectrogram(audio, start, start + _PIECE * hop, features)
    except InputError:
        return []
    if not (detector and len((segmenter := Segmenter(frames)).bursts)):
        return []
    spans = np.array(segmenter.segments())
    described = describe([middle(frames[a:b], model.settings) for a, b in spans])
    outputs = detector.verifier.judge(described, np.zeros(len(spans), int), model.settings).outputs
    outputs *= np.abs(np.log(np.diff(spans) / detector.durations.usual)) < np.log(_LENGTHS)
    bands = features.edges()[model.ranges + np.array([0, 1])]
    events = (
        Detection(
            start + a * hop,
            start + b * hop,
            model.classes[row],
            min(expit(_SLOPE * (output - _EVEN_OUTPUT)), _HIGHEST_SCORE),
            *bands[row],
        )
        for (a, b), row, output in zip(spans, outputs.argmax(1), outputs.max(1), strict=True)
        if output >= _LEAST_OUTPUT
    )
    return list(in_file_time(events, audio))

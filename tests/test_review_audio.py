"""What the review makes of audio: pictures, sound, training excerpts and a search in parts."""

import io
from pathlib import Path

import numpy as np
import pytest
import soundfile
import sounds

import earmark
from earmark.applying import Source, detect_each
from earmark.labels.annotation import NO_CLASS, Annotation, Detection, Mark, Recording
from earmark.review import excerpts, spectrograms, worker
from earmark.review.finds import Search, Searched, packed, unpacked
from earmark.review.playback import clip
from earmark.review.spectrograms import View, draw

KEPT_MODEL = Path(__file__).parent / "models_v2" / "earmark.earmark"


def with_tone(path, rate, seconds, onset, length, hertz, channels=(1,)):
    samples = np.random.default_rng(0).normal(0, 1e-3, round(seconds * rate))
    time = np.arange(round(length * rate)) / rate
    tone = 0.3 * np.sin(2 * np.pi * hertz * time) * np.hanning(len(time))
    samples[round(onset * rate) :][: len(time)] += tone
    return sounds.write(path, np.outer(samples, channels), rate)


def brightest(pixels, view):
    row, column = np.argwhere(pixels == pixels.max()).mean(axis=0) + 0.5
    time = view.start + column / pixels.shape[1] * (view.stop - view.start)
    return time, view.high - row / pixels.shape[0] * (view.high - view.low)


@pytest.mark.parametrize(
    ("rate", "length", "hertz", "view"),
    [
        (384_000, 0.004, 52_000, View(0.995, 1.01, 0, 192_000, 800, 400)),
        (384_000, 0.004, 52_000, View(0, 3, 40_000, 70_000, 800, 400)),
        (8000, 1.5, 31, View(-1, 5, 0, 100, 800, 400)),
        (44_100, 0.1, 3000, View(0.5, 2, 0, 22_050, 250, 120)),
    ],
)
def test_a_sound_is_drawn_at_its_time_and_frequency(tmp_path, rate, length, hertz, view):
    # The channels would cancel if they were mixed.
    path = with_tone(tmp_path / "a.wav", rate, 3, 1, length, hertz, channels=(1, -1))
    pixels, rough = draw(path, view)
    time, frequency = brightest(pixels, view)
    assert not rough and np.median(pixels) < 60
    assert time == pytest.approx(1 + length / 2, abs=(view.stop - view.start) / 100)
    assert frequency == pytest.approx(hertz, abs=(view.high - view.low) / 100)


def test_a_far_view_comes_in_steps_and_then_shows_a_short_click(tmp_path, monkeypatch):
    monkeypatch.setattr(spectrograms, "_PATIENCE", 0)
    path = with_tone(tmp_path / "a.wav", 8000, 600, 333, 0.02, 1500)
    view, steps = View(0, 600, 0, 4000, 1000, 400), 1
    while (picture := draw(path, view)).rough:
        steps += 1
    assert steps == 10  # a probe and a full pass for each of five tiles
    assert brightest(picture.pixels, view) == pytest.approx((333, 1500), rel=0.01)
    assert not draw(path, view._replace(start=100)).rough


@pytest.mark.parametrize("seconds", [0.001, 1])
def test_silence_is_drawn_dark_and_played(tmp_path, seconds):
    path = sounds.write(tmp_path / "a.wav", np.zeros(round(seconds * 8000)), 8000)
    assert not draw(path, View(0, seconds, 0, 4000, 100, 50), flatten=True).pixels.any()
    assert not soundfile.read(io.BytesIO(clip(path, 0, seconds, 0, 4000, 0).wav))[0].any()


@pytest.mark.parametrize(
    ("rate", "hertz", "high", "speed"),
    [
        (500_000, 80_000, 250_000, 0.1),
        (96_000, 3000, 8000, 1),
        (48_000, 3000, 24_000, 1),
        (1000, 20, 50, 10),
    ],
)
def test_any_sound_is_played_where_people_hear(tmp_path, rate, hertz, high, speed):
    path = with_tone(tmp_path / "a.wav", rate, 1.5, 0.25, 1, hertz)
    played = clip(path, 0.25, 1.25, 0, high, 0)
    samples, played_rate = soundfile.read(io.BytesIO(played.wav))
    heard = np.abs(np.fft.rfft(samples)).argmax() * played_rate / len(samples)
    assert played.speed == speed and 40_000 < played_rate < 50_000
    assert (heard, len(samples) / played_rate) == pytest.approx(
        (hertz * speed, 1 / speed), rel=0.01
    )


def test_only_the_band_of_a_box_is_played(tmp_path):
    time = np.arange(16_000) / 16_000
    both = 0.4 * np.sin(2 * np.pi * 500 * time) + 0.01 * np.sin(2 * np.pi * 3000 * time)
    wav = clip(sounds.write(tmp_path / "a.wav", both), 0, 1, 2000, 4000, 1).wav
    spectrum = np.abs(np.fft.rfft(soundfile.read(io.BytesIO(wav))[0]))
    assert spectrum[2990:3010].max() > 100 * spectrum[490:510].max()


@pytest.mark.parametrize("expansion", [1, 10])
def test_a_mark_in_a_long_file_is_learned_from_an_excerpt(tmp_path, monkeypatch, expansion):
    for name in ("_WHOLE", "_EXCERPTS", "_UNLABELLED"):
        monkeypatch.setattr(excerpts, name, (60, 1e9))
    path = with_tone(tmp_path / "a.wav", 2000, 900, 700, 0.5, 300)
    sounds.guano(path, f"TE: {expansion}")
    mark = Mark("dog", 700, 700.5, low_freq=200, high_freq=400)
    known = Annotation([mark, Mark("dog", 2000, 2001), Mark(None, 100, 500, "absent")])
    (tmp_path / "broken.wav").write_text("no sound")
    given, problems = excerpts.training_audio([Recording(path, known)], sorted(tmp_path.iterdir()))

    checked, ((samples, rate), [moved]), *unlabelled = given
    assert problems == [f"{path}: has marks after its end, at 900.00 s, which are left out"]
    assert rate == 2000 * expansion and moved.high_freq == 400 * expansion
    assert np.abs(samples).argmax() / rate == pytest.approx(
        moved.onset + 0.25 / expansion, abs=0.02
    )
    assert [mark[::3] for mark in checked.annotation] == [(None, "absent", None)]
    assert not any(one.annotation or np.abs(one.audio[0]).max() > 0.1 for one in unlabelled)
    assert sum(len(one.audio[0]) for one in unlabelled) / 2000 == pytest.approx(60, abs=3)


def test_any_number_of_marks_gives_a_bounded_amount_of_audio(tmp_path, monkeypatch):
    for name in ("_WHOLE", "_EXCERPTS", "_UNLABELLED"):
        monkeypatch.setattr(excerpts, name, (60, 1e9))
    path = with_tone(tmp_path / "a.wav", 2000, 900, 700, 0.5, 300)
    marks = [Mark("common", at / 2, at / 2 + 0.45) for at in range(1600)] + [Mark("rare", 850, 851)]
    given, problems = excerpts.training_audio([Recording(path, Annotation(marks))], [])
    assert 110 < sum(len(one.audio[0]) for one in given) / 2000 <= 120.1
    lengths = {(round(b - a, 2), label) for one in given for a, b, label in one.annotation.events}
    assert lengths == {(0.45, "common"), (1, "rare")} and "too many marks" in problems[0]


def test_short_labelled_files_are_learned_whole_and_once(tmp_path):
    paths = [with_tone(tmp_path / name, 2000, 5, 1, 1, 300) for name in ("a.wav", "b.wav")]
    given, _ = excerpts.training_audio([Recording(paths[1], Annotation([NO_CLASS]))], paths)
    assert [(one.name, len(one.annotation)) for one in given] == [
        (str(paths[1]), 1),
        ("<samples>", 0),
    ]


def test_a_search_in_parts_finds_what_detect_finds(tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "_LONG", (20, 1e9))
    monkeypatch.setattr(worker, "_STEP_SECONDS", 0)
    model, rng = earmark.load(KEPT_MODEL), np.random.default_rng(0)
    paths = [
        sounds.write(tmp_path / f"{count}.wav", sounds.scene(sounds.CLASSES * count, rng)[0])
        for count in (1, 12, 2)
    ]
    paths.append(tmp_path / "missing.wav")
    search, shares = Search(model, np.ones(4), None), []
    worker.begin(model.fitted, list(enumerate(paths)), 0)
    while not search.is_done:
        search.add(worker.advance())
        shares.append(search.share)
    assert len(shares) > 4 and shares == sorted(shares) and search.unread == {3}
    finds = search.finds()
    for number, one in enumerate(detect_each(model.fitted, [Source(str(p), p) for p in paths], 0)):
        assert sorted(unpacked(finds[finds["recording"] == number], model.classes)) == list(
            one.rows
        )
    assert len(finds) > 20


def test_an_earlier_models_finds_stand_in_until_the_search_gets_there():
    model = earmark.load(KEPT_MODEL)

    def news(number, *onsets, **more):
        events = [Detection(onset, onset + 1, model.classes[1], 0.9, 0, 1) for onset in onsets]
        return Searched(number, packed(events, number, model.classes), **more)

    first = Search(model, np.ones(2), None)
    first.add([news(0, 1, 50), news(1, 7)])
    second = Search(model, np.ones(2), first)
    second.add([news(0, 2, reached=10, share=0.1)])
    assert second.finds()["onset"].tolist() == [2]
    assert second.newest_finds()["onset"].tolist() == [2, 50, 7]

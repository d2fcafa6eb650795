"""The default method's accuracy on waveforms, through files and the same calls as the commands.

Each seed is one fold: 60% of each class's clips train and the rest test. Every test prints the
mean over the seeds, and then each seed's figure. Training hears only the first half of each noise
recording, and tests only the second.
"""

import argparse
import tempfile
from functools import cache, cached_property
from itertools import product
from pathlib import Path

import numpy as np
import soundfile
import synthetic
from scipy.signal import resample_poly

import earmark
from earmark.audio.finding import find_audio
from earmark.audio.mixing import excerpt, gain_for
from earmark.audio.reading import read_mono
from earmark.events.metrics import score_events
from earmark.labels.annotation import Event
from earmark.labels.data import read_data
from earmark.model import Options
from earmark.trained import Model
from earmark.training import fit
from earmark_study.classification.segments import plan_fold
from earmark_study.detection.scenes import DENSITIES, build_scene, deal


@cache
def load(clips: Path, noise: Path | None) -> tuple[list, list[str], list, int]:
    recordings = read_data(clips)
    rate = read_mono(recordings[0].audio)[1]

    def read(path: Path) -> np.ndarray:
        samples, own_rate = read_mono(path)
        return resample_poly(samples, rate, own_rate)

    labels = [annotation.labels[0] for _, annotation in recordings]
    noises = [read(path) for path in find_audio(noise)] if noise else []
    return [read(path) for path, _ in recordings], labels, noises, rate


class Fold:
    def __init__(self, options: argparse.Namespace, seed: int, folder: Path) -> None:
        self.clips, self.labels, noises, self.rate = load(options.clips, options.noise)
        halves = [np.array_split(noise, 2) for noise in noises]
        self.training_noises, self.test_noises = zip(*halves, strict=True)
        self.seed, self.folder, self.encoder = seed, folder, options.encoder
        self.plan, self.rng = plan_fold(self.labels, seed, 1), np.random.default_rng(seed)

    def test_clips(self) -> dict[str, float]:
        from rivals import svm_on_mfccs

        train, test = self.plan["train"], self.plan["test"]
        waveforms = [[self.clips[i] for i in part] for part in (train, test)]
        named = svm_on_mfccs(waveforms[0], [self.labels[i] for i in train], waveforms[1], self.rate)
        return {
            "accuracy": self.accuracy(self.classifier(self.clip_folder(train))),
            "accuracy, SVM on MFCCs": 100 * np.mean(named == np.array(self.labels)[test]),
        }

    def test_weak(self) -> dict[str, float]:
        segments, labelled = self.plan["segments"], self.plan["labelled"]
        tables = {
            f"{count} of 5 listed": self.weak_table(segments, labelled[count - 1])
            for count in (5, 3, 1)
        }
        order = self.rng.permutation(self.plan["train"])
        uneven = np.split(order, np.cumsum(self.rng.integers(1, 11, len(order))))
        tables["1 to 10 events"] = self.weak_table([s for s in uneven if len(s)], order)
        return {name: self.accuracy(self.classifier(table)) for name, table in tables.items()}

    def test_detection(self) -> dict[str, float]:
        return self.detection(earmark.train(self.clip_folder(self.plan["train"]), seed=self.seed))

    def test_weak_detection(self) -> dict[str, float]:
        table = self.weak_table(self.plan["segments"], self.plan["train"])
        model = earmark.train(table, seed=self.seed)
        return self.detection(model) | {"accuracy": self.accuracy(model)}

    def test_update(self) -> dict[str, float]:
        """From half the classes to all. At first, the other half are unknown sounds."""
        known = self.rng.permutation(sorted(set(self.labels)))[: -len(set(self.labels)) // 2]
        first = [i for i in self.plan["train"] if self.labels[i] in known]
        old = earmark.train(self.clip_folder(first), seed=self.seed)
        more = self.clip_folder(sorted(set(self.plan["train"]) - set(first)))
        new = earmark.train(more, update=old, seed=self.seed)
        unknown = [
            any(found.onset < event.offset and event.onset < found.offset for found in events)
            for (_, truth), events in zip(self.scenes, self.detected(old, self.scenes), strict=True)
            for event in truth
            if event.label not in known and not any(overlap(event, other) for other in truth)
        ]
        figures = self.detection(new) | {"accuracy": self.accuracy(new)}
        return figures | {"unknown sounds that give an event": 100 * np.mean(unknown)}

    def test_calls(self) -> dict[str, float]:
        """Synthetic: three songs with timed labels."""
        from rivals import network_on_frames

        songs = [synthetic.song(self.seed, self.rng) for _ in range(6)]
        rows = ["filename\tonset\toffset\tevent_label"]
        for samples, events in songs[:3]:
            name = self.write(samples, synthetic.RATE)
            rows += [f"{name}\t{onset}\t{offset}\t{label}" for onset, offset, label in events]
        model = earmark.train(self.table(rows), seed=self.seed)
        rival = network_on_frames(songs[:3], [samples for samples, _ in songs[3:]], synthetic.RATE)
        found = {"": self.detected(model, songs[3:], synthetic.RATE), ", small network": rival}
        # Stretching the times by 10 / 3 turns the 100 ms that an onset may be off into 30 ms.
        truth = slowed([events for _, events in songs[3:]])
        return {
            f"onset F at 30 ms{name}": score_events(truth, slowed(events))[1].f
            for name, events in found.items()
        }

    def test_steady(self) -> dict[str, float]:
        """Synthetic: machines that fill their training clips, and run for 2 to 20 s in a scene."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        for name, number in product(synthetic.MACHINES, range(12)):
            samples = synthetic.machine(name, 3, self.rate, self.rng)
            soundfile.write(folder / f"{name}{number}.wav", samples, self.rate)
        model = earmark.train(folder, seed=self.seed)
        runs = [
            (synthetic.machine(name, seconds, self.rate, self.rng), name)
            for name, seconds in product(synthetic.MACHINES, (2, 5, 10, 20))
        ]
        deck = deal(runs, self.rng)
        scenes = [
            build_scene(deck, n, self.rate, 10, "low", 90, self.rng) for n in self.test_noises
        ]
        whole = [(run, [Event(0, len(run) / self.rate, name)]) for run, name in runs]
        return {
            "frame F": self.scored(model, scenes)[0].f,
            "frame F, alone": self.scored(model, whole)[0].f,
        }

    @cached_property
    def scenes(self) -> list:
        rng = np.random.default_rng([self.seed, 1])
        deck = deal([(self.clips[i], self.labels[i]) for i in self.plan["test"]], rng)
        settings = product(self.test_noises, (-6, 0, 6), DENSITIES)
        return [build_scene(deck, n, self.rate, snr, name, 30, rng) for n, snr, name in settings]

    def detection(self, model: Model) -> dict[str, float]:
        frame, event, *_ = self.scored(model, self.scenes)
        alarms = sum(len(model.detect((noise, self.rate))) for noise in self.test_noises)
        minutes = sum(map(len, self.test_noises)) / self.rate / 60
        return {"frame F": frame.f, "onset F": event.f, "false alarms a minute": alarms / minutes}

    def detected(self, model: Model, scenes: list, rate: int | None = None) -> list[list[Event]]:
        tables = [model.detect((samples, rate or self.rate)) for samples, _ in scenes]
        return [[Event(*row[1:4]) for row in table.itertuples(index=False)] for table in tables]

    def scored(self, model: Model, scenes: list) -> list:
        truth = dict(enumerate(events for _, events in scenes))
        return score_events(truth, dict(enumerate(self.detected(model, scenes))))

    def accuracy(self, model: Model) -> float:
        named = model.classify([(self.clips[i], self.rate) for i in self.plan["test"]])
        return 100 * np.mean(named["event_label"] == np.array(self.labels)[self.plan["test"]])

    def classifier(self, data: Path) -> Model:
        """As `earmark.train`, without the time that the detector takes."""
        options = Options(seed=self.seed, encoder=self.encoder, detector=False, estimate=False)
        return fit(read_data(data), "earmark", options)

    def clip_folder(self, clips: list[int]) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        for i in clips:
            (folder / self.labels[i]).mkdir(exist_ok=True)
            soundfile.write(folder / self.labels[i] / f"{i}.wav", self.clips[i], self.rate, "FLOAT")
        return folder

    def weak_table(self, segments: list, listed: list) -> Path:
        """Clips 30 dB over a noise recording, with gaps of 0.15 to 1.2 s."""
        rows = ["filename\tevent_labels"]
        for segment in segments:
            lengths = [len(self.clips[i]) for i in segment]
            gaps = (self.rng.uniform(0.15, 1.2, len(segment) + 1) * self.rate).astype(int)
            starts = np.cumsum(gaps) + np.cumsum([0, *lengths])
            bed = self.training_noises[self.rng.integers(len(self.training_noises))]
            noise = excerpt(bed, starts[-1], self.rng)
            samples = noise.copy()
            for i, start, length in zip(segment, starts, lengths, strict=False):
                samples[start : start + length] += (
                    gain_for(self.clips[i], noise, 30) * self.clips[i]
                )
            names = ",".join({self.labels[i]: None for i in segment if i in listed})
            rows.append(f"{self.write(samples, self.rate)}\t{names}")
        return self.table(rows)

    def write(self, samples: np.ndarray, rate: int) -> str:
        name = f"{len(list(self.folder.iterdir()))}.wav"
        soundfile.write(self.folder / name, 0.9 * samples / np.abs(samples).max(), rate)
        return name

    def table(self, rows: list[str]) -> Path:
        path = self.folder / f"{len(list(self.folder.iterdir()))}.tsv"
        path.write_text("\n".join(rows))
        return path


def overlap(one: Event, other: Event) -> bool:
    return one != other and one.onset < other.offset and other.onset < one.offset


def slowed(files: list[list[Event]]) -> dict[int, list[Event]]:
    return {i: [Event(a / 0.3, b / 0.3, c) for a, b, c in events] for i, events in enumerate(files)}


def main(kind: type[Fold] = Fold) -> None:
    tests = [name.removeprefix("test_") for name in vars(kind) if name.startswith("test_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path)
    parser.add_argument("noise", type=Path)
    parser.add_argument("--tests", nargs="+", choices=tests, default=tests)
    parser.add_argument("--seeds", nargs="+", type=int, default=[101, 102, 103, 104])
    parser.add_argument("--encoder", help="for the tests `clips` and `weak`")
    options = parser.parse_args()
    for test in options.tests:
        results = []
        for seed in options.seeds:
            with tempfile.TemporaryDirectory() as folder:
                results.append(getattr(kind(options, seed, Path(folder)), f"test_{test}")())
        for name in results[0]:
            values = [result[name] for result in results]
            figures = (f"{value:.1f}" for value in (np.mean(values), *values))
            print(test, name, *figures, sep="\t", flush=True)


if __name__ == "__main__":
    main()

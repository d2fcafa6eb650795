"""The steps of self-training: practising on the targets, assessing the audio, and revising them."""

import numpy as np

from earmark.detector.assessment import Assessment, Examples, assess, reference_groups, scan
from earmark.detector.calibration import Calibration
from earmark.detector.decoding import Durations
from earmark.detector.detector import Detector
from earmark.detector.event_bank import EventBank
from earmark.detector.folds import FOLDS, make_folds
from earmark.detector.material import choose_material
from earmark.detector.observations import completed, observe
from earmark.detector.optimizer import Optimizer
from earmark.detector.settings import Settings
from earmark.detector.spans import evenly, matched, snapped
from earmark.detector.synthesis import Synthesizer
from earmark.detector.tails import tightened
from earmark.detector.targets import State, first_targets, revised_targets, stated
from earmark.detector.training_set import TrainingSet
from earmark.detector.verifier import Verifier, known_references
from earmark.detector.weak_labels import Guesses
from earmark.progress import progress
from earmark.sidecar import Submit

_INAUDIBLE = -100.0  # dB


class Trainer:
    """Two networks, and what they are being taught at present.

    Args:
        data: The training audio and its marks.
        guesses: The first ones, for its weak labels.
        settings: The method's constants.
        seed: Draws the random choices.
        submit: Runs the second network's training beside the first's.
    """

    def __init__(
        self, data: TrainingSet, guesses: Guesses, settings: Settings, seed: int, submit: Submit
    ) -> None:
        self.data, self.settings, self._submit = data, settings, submit
        self._rng, self._given = np.random.default_rng(seed), stated(data)
        classes = len(data.classes)
        self.targets = first_targets(data, self._given, guesses)
        events = self.targets.events
        self._segmented = events[len(data.marks) :]
        self._folds = make_folds(data, events, settings)
        self._bank = EventBank(data, events, self._folds, settings, self._rng)
        self._members = [Optimizer(classes, settings, rng) for rng in self._rng.spawn(FOLDS)]
        in_second = np.bincount(events[:, 2], self._folds.fold_of(events), classes)
        self._lone = (in_second == 0) | (in_second == np.bincount(events[:, 2], minlength=classes))
        self.examples = self._as_examples(events)

    def practise(self, steps: int, held_out: bool = False, last: bool = False) -> None:
        """Train for so many `steps`, which may be the `last`, with the other fold `held_out`."""

        def scenes(fold: int, rng: np.random.Generator) -> Synthesizer:
            own = self._folds.folds == fold if held_out else self._folds.folds >= 0
            sources = self.data, self._folds, self._bank
            material = choose_material(*sources, self.targets, own, self.settings)
            return Synthesizer(self._bank, material, self.examples.durations, self.settings, rng)

        here, there = map(scenes, range(FOLDS), self._rng.spawn(FOLDS), strict=True)
        second = self._submit(self._members[1].learn, there.batch, steps, last)
        with progress("Training", steps) as advance:
            self._members = [self._members[0].learn(here.batch, steps, last, advance), second()]

    def assess(self, earlier: Assessment | None = None) -> Assessment:
        """Search each fold with the other's network; or, given an `earlier` search, with both."""
        data, folds, examples, settings = self.data, self._folds, self.examples, self.settings
        networks = [member.layers(member.average) for member in self._members]
        judges = [networks if earlier else [networks[fold - 1]] for fold in range(FOLDS)]
        finds = scan(data, folds, judges, examples.durations, settings)
        seen = observe(data, self._given, finds.events, self._reach, self._lone, settings)
        return assess(data, folds, finds, seen, examples, settings, self._rng, earlier)

    def revise(self, assessed: Assessment) -> None:
        """Learn from now on what was `assessed` as surely right or surely wrong."""
        data, settings, events = self.data, self.settings, assessed.finds.events
        given = completed(data, self._given, assessed.completeness, self._reach)
        rejected = assessed.is_new & (assessed.posteriors < settings.rejected)
        accepted, doubtful = self._sure_and_doubtful(assessed, given, rejected)
        hard = events[rejected & (assessed.evidence[:, 0] > settings.hard_logit)]
        # A class with neither a mark nor a sure guess keeps its earlier guesses.
        before, known = self.targets.events, np.append(accepted[:, 2], data.marks[:, 2])
        # Where the segmentation agrees, its ends are the sharper ones.
        guessed = snapped(accepted, self._segmented, settings.match)
        guessed = np.vstack([guessed, before[~np.isin(before[:, 2], known)]])
        self.targets = revised_targets(data, given, guessed, doubtful, hard)
        if data.listed.any():  # a weak label has no example but the guesses
            listed = data.listed[data.take_of(guessed[:, 0]), guessed[:, 2]]
            only = ~np.isin(guessed[:, 2], np.append(data.marks[:, 2], guessed[listed, 2]))
            self.examples = self._as_examples(np.vstack([data.marks, guessed[listed | only]]))

    def detector(self, calibration: Calibration, assessed: Assessment | None = None) -> Detector:
        """The result, with this `calibration`. Its verifier learns what was last `assessed`."""
        examples, classes = self.examples, len(self.data.classes)
        references = examples.references
        spans, guessed = np.zeros((0, 2), int), np.zeros((0, classes))
        faintest = _INAUDIBLE
        if assessed:
            finds, guessed = assessed.finds, assessed.guessed_classes
            spans, features = finds.events[assessed.guesses, :2], finds.features[assessed.guesses]
            references = references.with_guesses(features, guessed, spans, self.settings)
            faintest = self._faintest(assessed)
        groups = reference_groups(references, self._folds)
        return Detector(
            networks=np.stack([member.weights for member in self._members]),
            durations=examples.durations,
            verifier=Verifier.fit(references, groups, self.settings)[0],
            calibration=calibration,
            faintest=faintest,
            known=examples.events,
            guesses=spans,
            guessed_classes=guessed > 0,
        )

    @property
    def _reach(self) -> float:
        return self.settings.between_reach * float(np.median(self.examples.durations.usual))

    def _sure_and_doubtful(
        self, assessed: Assessment, given: np.ndarray, rejected: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The new guesses that were not `rejected`, with their ends drawn in."""
        data, settings, events = self.data, self.settings, assessed.finds.events
        durations = self.examples.durations
        longest = settings.longest_guess * durations.usual * np.exp(durations.spread)
        longest[durations.lasting | data.listed.any(axis=0)] = np.inf
        parts, origins = tightened(data, events, durations, longest)
        is_new = ~matched(parts, data.marks, 0) & ~rejected[origins]
        # Where the labels are complete, a sure guess is at most a mark that was overlooked.
        is_open = given[events[:, :2].sum(axis=1) // 2, events[:, 2]] == State.UNMARKED
        is_sure = (is_open & (assessed.posteriors >= settings.accepted))[origins]
        is_sure &= parts[:, 1] - parts[:, 0] <= longest[parts[:, 2]]
        return parts[is_new & is_sure], parts[is_new & ~is_sure]

    def _as_examples(self, events: np.ndarray) -> Examples:
        events = evenly(events, len(events), self._rng)
        references = known_references(self.data, events, self.settings, self._rng)
        return Examples(
            events, Durations.of(self.data, events, self.settings), references, self._lone
        )

    def _faintest(self, assessed: Assessment) -> float:
        """People leave out what is far fainter than the sounds that they mark."""
        finds, settings = assessed.finds, self.settings
        # Guesses serve too if they are short, since any faint click might pass for one.
        is_short = np.median(self.examples.durations.usual) <= settings.short_event
        known = self.examples.events if is_short else self.data.marks
        prominences = finds.prominences[matched(finds.events, known, settings.match)]
        if len(prominences) < settings.fewest_to_estimate:
            return _INAUDIBLE
        return min(
            float(np.quantile(prominences, 0.25)) - settings.faint_margin, settings.never_faint
        )

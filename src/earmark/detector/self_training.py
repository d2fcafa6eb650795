"""Training the detector in three rounds, with the labels filled in between them.

1. Two networks each learn the known events of one fold, in made-up scenes. Each then searches the
   other fold, and the ranks of its marks show how complete the labels are.
2. With plenty of labels, each learns its own fold in place, and judges the other again: that gives
   the calibration and the estimate. With few, both learn all the marks, and search all the audio.
3. Both learn all the audio, with the guesses that were accepted and rejected.

Clips alone have no audio to search, so they are learned in one round.
"""

import numpy as np

from earmark.detector.calibration import Calibration, Source
from earmark.detector.detector import Detector
from earmark.detector.estimate import performance
from earmark.detector.settings import Settings
from earmark.detector.synthesis import Synthesizer
from earmark.detector.trainer import Trainer
from earmark.detector.training_set import TrainingSet
from earmark.detector.weak_labels import Guesses
from earmark.model import Performance
from earmark.sidecar import sidecar

Trained = tuple[Detector, dict[str, Performance]]


def train_detector(
    data: TrainingSet, guesses: Guesses, misnamed: float, settings: Settings, seed: int
) -> Trained:
    """The detector, and how well it is thought to find each class.

    Args:
        data: The training audio and its marks.
        guesses: The first ones, for its weak labels.
        misnamed: The share of held-out clips that the classifier gets wrong.
        settings: The method's constants.
        seed: Draws the random choices.
    """
    with sidecar(Synthesizer.__module__) as submit:
        trainer = Trainer(data, guesses, settings, seed, submit)
        return _from_clips(trainer, misnamed) if all(data.kinds == "clip") else _in_rounds(trainer)


def _from_clips(trainer: Trainer, misnamed: float) -> Trained:
    settings, (first, second, last) = trainer.settings, trainer.settings.round_steps
    effort = _effort(trainer, least=1)
    trainer.practise(first + round(effort * second))
    trainer.practise(round(effort * last), last=True)
    # Clips that are easily confused share their chances, so that none would reach the threshold.
    bias = settings.clip_bias + settings.confusable_bias * misnamed
    durations = trainer.examples.durations
    brevity = np.maximum(durations.brevity(settings), settings.steady_brevity * durations.lasting)
    biases = bias + settings.brief_bias * brevity
    calibration = Calibration(np.array(settings.clip_weights), biases)
    return trainer.detector(calibration), performance(trainer.data, None, settings)


def _in_rounds(trainer: Trainer) -> Trained:
    data, settings = trainer.data, trainer.settings
    first, second, last = settings.round_steps
    trainer.practise(first, held_out=True)
    assessed = trainer.assess()
    marks = np.bincount(data.marks[:, 2], minlength=len(data.classes))
    is_complete = assessed.completeness.complete[Source.MARKS].all()
    if np.median(marks) >= settings.plenty or data.listed.any() or is_complete:
        effort = _effort(trainer, settings.least_effort)
        trainer.revise(assessed)
        trainer.practise(round(effort * second), held_out=True)
        assessed = trainer.assess()
        estimate, calibration = performance(data, assessed, settings), assessed.calibration
        shifts = np.where(data.listed.any(axis=0), settings.final_list_bias, settings.final_bias)
        calibration = Calibration(calibration.weights, calibration.biases + shifts)
    else:
        effort = 1
        trainer.practise(second)
        assessed = trainer.assess(earlier=assessed)
        # The networks' own view of the accepted guesses will set the threshold.
        biases = np.full(len(data.classes), settings.self_trained_bias)
        calibration = Calibration(np.array(settings.evidence_weights), biases)
        estimate = performance(data, None, settings)
    trainer.revise(assessed)
    trainer.practise(round(effort * last), last=True)
    return trainer.detector(calibration, assessed), estimate


def _effort(trainer: Trainer, least: float) -> float:
    """More events are worth more steps."""
    wanted = np.sqrt(len(trainer.targets.events) / trainer.settings.events_per_effort)
    return min(max(wanted, least), trainer.settings.most_effort)

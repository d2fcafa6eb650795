"""Fitting the head by which an encoder helps `classify`.

Its outputs are added to the classifier's logits, with the weights under which held-out examples
are likeliest. Unless that clearly beats the classifier alone, the head's weight is zero.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, softmax

from earmark.detector import kernel
from earmark.detector.augmentation import Rng
from earmark.detector.classifier import Validation, held_out_groups
from earmark.detector.embeddings import Embeddings, Source
from earmark.detector.heads import ClipHead, gram, log_chances
from earmark.detector.settings import Settings
from earmark.detector.spans import evenly, overlaps
from earmark.detector.training_set import TrainingSet


@dataclass(frozen=True, kw_only=True)
class ClipHeadSettings:
    """Only training needs these, so a model does not keep them."""

    most_clips: int = 1200
    ridge: float = 0.1
    trusts: tuple[float, ...] = (1, 0.8, 0.6, 0.4, 0.2, 0)  # in the classifier
    weights: tuple[float, ...] = (0, 1, 2, 3, 4, 6, 8, 11, 15)  # of the head
    lead: float = 3  # nats that the head must gain, as chance might gain less


HEAD = ClipHeadSettings()


def fit_clip_head(
    data: TrainingSet,
    examples: np.ndarray,
    validation: Validation,
    source: Source,
    earlier: ClipHead | None,
    settings: Settings,
    rng: Rng,
) -> ClipHead | None:
    """The head that helps `classify`. It keeps its vectors for an update even if it does not help.

    Args:
        data: The training audio.
        examples: The events that the classifier learned.
        validation: What the classifier made of them, held out.
        source: Of their vectors.
        earlier: The head of the model that is being updated.
        settings: The method's constants.
        rng: Samples the examples.
    """
    embeddings = Embeddings(data, source, earlier, as_clips=True)
    classes, examples = len(data.classes), examples[embeddings.available(examples)]
    if not len(examples):
        return None
    events, places, vectors = embeddings.of(evenly(examples, max(HEAD.most_clips, classes), rng))
    targets = np.eye(classes, dtype=np.float32)[events[:, 2]]
    centred, similar = targets - targets.mean(axis=0), gram(vectors)
    groups = held_out_groups(data, events, settings)
    outputs = kernel.held_out(similar, groups, HEAD.ridge) @ centred

    own, window, _ = overlaps(events, validation.windows)
    alike = events[own, 2] == validation.windows[window, 2]
    chances = np.zeros((len(events), classes))
    np.add.at(chances, own[alike], softmax(validation.logits, axis=1)[window[alike]])
    # A class without a vector would be held back by the head, and no held-out clip would show it.
    tested = chances.any(axis=1) & targets.any(axis=0).all()
    logs = log_chances(chances[tested] / chances[tested].sum(axis=1, keepdims=True))

    def likelihood(mixture: tuple[float, float]) -> float:
        logits = mixture[0] * logs + mixture[1] * outputs[tested]
        return (log_softmax(logits, axis=1) * targets[tested]).sum() - HEAD.lead * bool(mixture[1])

    mixtures = [(trust, weight) for weight in HEAD.weights for trust in HEAD.trusts]
    trust, weight = max(mixtures, key=likelihood)
    coefficients = np.linalg.solve(kernel.regularised(similar, HEAD.ridge), centred)
    return ClipHead(places, vectors, weight * coefficients, trust)

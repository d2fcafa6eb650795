"""The hidden Markov model of Gemmeke et al., section 2.3: one state for each class, and the last
for the background. One class sounds at a time.
"""

import numpy as np

from earmark.jit import kernel

_LEAST = 1e-30  # a probability of zero would leave some recordings with no path at all


def transitions(classes: int, stay: float, to_background: float) -> np.ndarray:
    """Log probabilities, from × to, for so many `classes` and the background.

    A state lasts with the chance `stay`. Of the rest, a class gives the share `to_background`.
    """
    leave = 1 - stay
    matrix = np.full((classes + 1, classes + 1), leave * (1 - to_background) / max(1, classes - 1))
    matrix[:, -1] = leave * (to_background if classes > 1 else 1)
    matrix[-1] = leave / classes
    np.fill_diagonal(matrix, stay)
    return logarithm(matrix)


def logarithm(probabilities: np.ndarray) -> np.ndarray:
    """The logarithm of `probabilities`, kept finite."""
    return np.log(np.maximum(probabilities, _LEAST), dtype=np.float64, order="C")


@kernel
def viterbi(evidence: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """The likeliest path through `evidence`, which holds log posteriors as frames × states.

    The path starts and ends in the background. All classes have the same `moves` (see
    `transitions`), so a switch need only be considered from the best other class.
    """
    frames, states = evidence.shape
    quiet = states - 1
    origins, path = np.empty((frames, states), np.int32), np.empty(frames, np.int32)
    totals, previous = np.empty(states), np.empty(states)
    for state in range(states):
        totals[state] = 0 if state == quiet else -np.inf
    for frame in range(frames + 1):
        totals, previous = previous, totals
        best = second = quiet
        for state in range(quiet):
            if best == quiet or previous[state] > previous[best]:
                best, second = state, best
            elif second == quiet or previous[state] > previous[second]:
                second = state
        for state in range(states):
            origin = quiet
            for other in (state, second if best == state else best):
                if previous[other] + moves[other, state] > previous[origin] + moves[origin, state]:
                    origin = other
            if frame < frames:
                totals[state] = previous[origin] + moves[origin, state] + evidence[frame, state]
                origins[frame, state] = origin
    for frame in range(frames - 1, -1, -1):
        path[frame] = origin
        origin = origins[frame, origin]
    return path

"""Binary Viterbi decoding of each class on its own, so that events may overlap."""

import numpy as np

from earmark.jit import kernel

_EPSILON = 1e-3  # scores stay this far from 0 and 1, so that no single frame decides


def binary_viterbi(scores: np.ndarray, threshold: float, penalty: float | np.ndarray) -> np.ndarray:
    """The likeliest on/off path through `scores`, which are classes × frames probabilities.

    A frame that is on earns its log odds over those of `threshold`. Each switch costs `penalty`,
    which may differ by class. Classes are off before the first frame and after the last.
    """
    scores = np.clip(scores, _EPSILON, 1 - _EPSILON).astype(np.float64)
    threshold = min(max(threshold, _EPSILON / 2), 1 - _EPSILON / 2)
    evidence = np.log(scores / (1 - scores)) - np.log(threshold / (1 - threshold))
    return _best_paths(np.ascontiguousarray(evidence), np.zeros(len(scores)) + penalty)


@kernel
def _best_paths(evidence: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Viterbi for two states needs only the lead of `on` over `off`, which replaces `evidence`."""
    on = np.zeros(evidence.shape, np.bool_)
    for row in range(len(evidence)):
        lead, penalty = -np.inf, penalties[row]
        for frame in range(evidence.shape[1]):
            lead = evidence[row, frame] + min(max(lead, -penalty), penalty)
            evidence[row, frame] = lead
        state = False
        for frame in range(evidence.shape[1] - 1, -1, -1):
            state = evidence[row, frame] > (-penalty if state else penalty)
            on[row, frame] = state
    return on

"""The method's constants. A model keeps those that it was trained with, under these names.

Lengths are in frames unless a name or a comment gives another unit.
"""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Settings:
    # Resolution.
    longest_hop: float = 0.01  # seconds, for bands that reach `full_band` or more
    full_band: float = 1000.0  # Hz; for lower bands the longest hop grows in proportion
    hops_per_window: float = 2.5
    frames_per_usual_event: float = 10
    frames_per_shortest_event: float = 3
    fewest_cycles: float = 24  # of the highest frequency, in one window
    low_sound: float = 250.0  # Hz; if every class lies below this, the bands end near it

    # What is kept of the training audio.
    unmarked_frames: int = 250_000  # beyond this, audio that holds no mark is sampled
    mark_margin: int = 32

    # Segmentation of weakly labelled recordings, and label assignment.
    echo_depth: float = 25.0  # dB below a sound's peak from which what follows is its echo
    most_assigned: int = 2500  # segments
    most_compared: int = 700  # segments on which the ways to cut are compared
    fewest_to_cluster: int = 30
    neighbours: int = 32
    fair_share: float = 0.6  # of an even split of its bag, which a listed class gets at least
    outsized_bag: float = 8  # times the median number of segments
    usual_listing_rate: float = 0.7  # above this, a segment that gets no class has none

    # Kernel ridge regression, for `classify` and for the verifier.
    kernel_width: float = 0.7  # γ in exp(−γ d²)
    ridge: float = 0.1
    longest_window: int = 400  # of an event that is described at once
    noisy_copies: int = 2
    most_classified: int = 1200  # events that the classifier keeps
    most_validated: int = 600  # events on which its settings are cross-validated
    fold_frames: int = 1000  # events in one such stretch of a recording are held out together

    # The verifier's references: how many of each kind, and their ridges.
    verifier_marks: int = 700
    verifier_copies: int = 400
    verifier_decoys: int = 150
    verifier_rejections: int = 300
    verifier_guesses: int = 800
    copy_ridge: float = 0.3
    guess_ridge: float = 0.5
    least_spacing: float = 0.12  # of a class, however alike its examples; a squared distance

    # The network and its optimiser.
    width: int = 64
    muon_rate: float = 0.02
    adam_rate: float = 0.005
    weight_decay: float = 0.002
    averaging: float = 0.08  # the newest step's weight in the running mean of the weights
    onset_weight: float = 2.5
    onset_reach: float = 0.08  # of the usual duration
    unmarked_focus: float = 2.0  # γ in the weight (1 − p)^γ of an unmarked frame
    unmarked_floor: float = 0.1

    # Rounds of training.
    round_steps: tuple[int, ...] = (90, 110, 170)
    events_per_effort: float = 12  # the last two rounds grow with √(events / this)
    least_effort: float = 3  # with plenty of labels
    most_effort: float = 4
    plenty: int = 10  # marks of a class from which half are enough to train on
    longest_piece: int = 6000
    shortest_piece: int = 600

    # Soundscape synthesis. Shares are of the scenes, or of the sounds in a scene.
    scenes: int = 6  # in a batch
    scene_frames: int = 512
    recorded_share: float = 0.55
    filled_recorded_share: float = 0.3
    empty_share: float = 0.08
    overlap_share: float = 0.35
    reverberant_share: float = 0.5
    tail_share: float = 0.6
    low_pass_share: float = 0.07
    decoy_share: float = 0.2
    other_share: float = 0.2
    mark_share: float = 0.25  # of a class's sounds, at least, where it also has guesses
    stretch: float = 0.15  # the deviation of the log duration
    pitch_shift: float = 0.5  # the deviation, in bands
    mean_level: float = 9.0  # dB of a scene's sounds over its background
    level_length: int = 25  # a longer sound can be heard at a lower level, and is played so
    level_spread: float = 5.0  # dB

    # Decoding.
    least_logit: float = -3.0  # of the activity of a candidate
    edge: float = 0.45  # an event ends where its activity falls below this share of its peak
    shortest_before_split: float = 0.3  # of the class's usual duration
    shortest_event: float = 0.15  # the same
    longest_fade: int = 40  # with the look-ahead, this keeps a live event within 300 frames
    longest_candidate: int = 4096  # longer events are judged in parts

    # Calibration. The columns are those of `evidence.NAMES`.
    evidence_weights: tuple[float, ...] = (0.8, 5.0, 1.5, 0.5, -2.0, -3.0, -0.6)
    evidence_deviations: tuple[float, ...] = (0.25, 1.5, 0.5, 0.1, 0.7, 0.01, 0.3)
    novelty_margin: float = 1.0  # nepers of squared distance that cost nothing
    duration_margin: float = 0.5  # the same, of duration
    short_event: int = 20  # the onset of a longer class is less clear, and counts for less
    faint_and_clear: tuple[float, float] = (10.0, 22.0)  # dB of prominence
    faint_distrust: float = 1.25
    faint_margin: float = 10.0  # dB below the marks' lower quartile that cost nothing
    never_faint: float = 14.0  # dB
    faint_cost: float = 0.6  # of each further dB, as a logit
    most_faint_cost: float = 3.5
    match: float = 0.3  # the intersection over union at which an event is a mark's
    usual_bias: float = 1.0  # networks that have seen half of the marks give weak evidence
    bias_deviation: float = 1.0
    class_bias_deviation: float = 0.6
    frequency_deviation: float = 3.0  # of the logit of the label frequency
    class_frequency_deviation: float = 1.2
    mark_trust: float = 0.4  # how much it counts that a held-out mark is a true event
    trusted_marks: int = 50
    complete: float = 0.7  # the label frequency from which labels count as complete
    fewest_between: int = 20  # marks that can show the stretches between marks to be complete
    reviewed_share: float = 0.1  # rejections for each mark, from which marks count as verdicts
    between_reach: float = 8  # usual durations
    usual_recall: float = 0.95  # of the networks, once they have learned all the marks
    count_deviation: float = 0.3  # of the log of a class's number of events
    rescaled_bias_deviation: float = 2.0
    usual_list_bias: float = 1.5
    unlabelled_bias: float = -1.5  # unlabelled audio may hold none of the classes
    listed_bias: float = 1.5  # a recording that holds one event of a class tends to hold more
    lone_bias: float = 2.0  # a single example is less like its class than several are
    final_bias: float = -0.7  # the final networks know twice the marks, and are surer of all
    final_list_bias: float = -1.2  # the same, and takes `listed_bias` back out
    self_trained_bias: float = 1.0

    # Clips come with no other sounds to calibrate on, so these stand in.
    clip_weights: tuple[float, ...] = (0.8, 4.0, 3.0, 0.7, -1.2, -3.0, -0.1)
    clip_bias: float = -1.6
    brief_bias: float = 1.9  # a short sound has fewer ways to resemble other sounds
    steady_brevity: float = 0.65  # a steady sound, too
    confusable_bias: float = 6.0  # times the share of held-out clips that are misnamed

    # Self-training.
    accepted: float = 0.6  # the chance from which a guess is learned as an event
    rejected: float = 0.4  # the chance below which it is learned as none
    longest_guess: float = 1.6  # times its class's usual duration, and their spread
    hard_logit: float = -1.0  # of a rejected guess that is worth practising on

    # The estimate.
    fewest_to_estimate: int = 5
    confidence: float = 0.9

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, list):  # as JSON gives a tuple back
                object.__setattr__(self, name, tuple(value))

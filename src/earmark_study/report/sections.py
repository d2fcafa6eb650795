"""The sections of the report: their order, and what a reader needs to know before each."""

from typing import Any

INDEX = "index.json"  # lists the exhibits in a folder

DATA, FINDINGS, METHODS = "The data", "Findings", "The methods compared"
SINGLE, WEAK = "Single labels", "Weak labels"
PAPER, ALL = "Beside the paper", "All settings"

INTRODUCTIONS = {
    DATA: "Each fold is an independent split of every class: 60% for training, 40% for testing. "
    "Noise is mixed into training and test clips alike. Accuracy is the share of test clips that "
    "get their own class.",
    FINDINGS: "",
    METHODS: "LRM-NMD learns one spectrogram atom for each class, guided by the labels. S-NMD "
    "learns each atom alone, and E-NMD takes the training clips as its atoms. All three start "
    "from isolated clips, even with weak labels. GMM and SVM work on MFCCs and, as in the paper, "
    "are tuned on one half of the test clips and scored on the other. The method earmark sees "
    "nothing but the training data.",
    SINGLE: "Each training example is one clip with its class. λ penalises activations, and η "
    "weighs the labels against the sound; at η = 0 they play no part.",
    WEAK: "Each training example is a segment of up to five clips of distinct classes. Its label "
    "lists some or all of those classes, with no times. Test clips are single events.",
    PAPER: "Each result of this run for which Vuegen et al. give a number. Their folds and their "
    "noise recordings were not published, so even a faithful run differs by a few points.",
}


def in_order(exhibits: list[dict[str, Any]]) -> dict[str, list[dict[str, Any]]]:
    """`exhibits` by section. Sections not named here follow those that are, before `ALL`."""
    names = [*INTRODUCTIONS, *(one["section"] for one in exhibits if one["section"] != ALL), ALL]
    sections = {name: [one for one in exhibits if one["section"] == name] for name in names}
    return {name: members for name, members in sections.items() if members}

"""Tables 1–4 of Vuegen et al., as far as the study ran their settings, and a few more."""

from collections.abc import Iterator

import pandas as pd

from earmark_study.classification.accuracy import Setting
from earmark_study.corpus import Corpus
from earmark_study.report.exhibits import Exhibit
from earmark_study.report.results import NAMES, conditions, spread, vary
from earmark_study.report.sections import ALL, DATA, FINDINGS, METHODS, SINGLE, WEAK

# Question, mode, method, the column that varies, and how to name one of its values.
_QUESTIONS = [
    ("Which method is best on single labels?", "single", "", "method", "{}"),
    ("Which method is best on weak labels?", "weak", "", "method", "{}"),
    ("Do single labels help LRM-NMD?", "single", "lrm-nmd", "label_weight", "η = {}"),
    ("Do weak labels help LRM-NMD?", "weak", "lrm-nmd", "label_weight", "η = {}"),
    ("Which sparsity suits LRM-NMD?", "weak", "lrm-nmd", "sparsity", "λ = {}"),
    ("What does noise cost LRM-NMD?", "weak", "lrm-nmd", "snr", "{} dB"),
    ("What does overlap cost LRM-NMD?", "weak", "lrm-nmd", "overlap", "{}% overlap"),
    ("What do fewer labels cost LRM-NMD?", "weak", "lrm-nmd", "n_labels", "{} labelled"),
    ("What do fewer labels cost the GMM?", "weak", "gmm", "n_labels", "{} labelled"),
    ("What do fewer labels cost earmark?", "weak", "earmark", "n_labels", "{} labelled"),
]
_CELLS = "Accuracy in percent: mean ± deviation over folds"

# Section, file, title, mode, rows, columns.
_GRIDS = [
    (METHODS, "methods-single", "The methods on single labels", "single", ["method"], "snr"),
    (METHODS, "methods-weak", "The methods on weak labels", "weak", ["method"], "snr"),
    (SINGLE, "table-2", "Table 2. LRM-NMD on single labels", "single",
     ["sparsity", "label_weight"], "n_train"),
    (WEAK, "table-3", "Table 3. LRM-NMD on weak labels", "weak",
     ["sparsity", "label_weight"], "n_labels"),
    (WEAK, "table-4", "Table 4. LRM-NMD on weak labels, in noise and overlap", "weak",
     ["overlap", "snr"], "n_labels"),
]  # fmt: skip


def tables(results: pd.DataFrame, corpus: Corpus) -> Iterator[Exhibit]:
    """The `corpus`, the findings, the paper's grids and all `results`."""
    yield Exhibit(DATA, "table-1", "Table 1. The clips", "", _clips(corpus))
    if found := list(findings(results)):
        caption = (
            "Mean accuracy over folds, on weak labels unless the question says single. What does "
            "not vary is at the paper's best, as under the tables and figures below."
        )
        table = pd.DataFrame(found, columns=["Question", "On these clips"])
        yield Exhibit(FINDINGS, "findings", "What the study shows", caption, table)
    for section, name, title, mode, index, column in _GRIDS:
        if len(rows := vary(results, mode, *index, column)):
            caption = f"{_CELLS}. Fixed: {conditions(rows, [*index, column])}."
            yield Exhibit(section, name, title, caption, _grid(rows, index, column))
    everything = results.groupby(list(Setting._fields))["accuracy"].agg(spread).reset_index()
    table = everything.rename(columns=NAMES | {"accuracy": "Accuracy (%)"})
    yield Exhibit(ALL, "all-settings", "Every setting that was run", f"{_CELLS}.", table)


def findings(results: pd.DataFrame) -> Iterator[tuple[str, str]]:
    """Each question that `results` can answer, with its answer."""
    for question, mode, method, column, name in _QUESTIONS:
        rows = vary(results, mode, column, method=method)
        means = rows.groupby(column)["accuracy"].mean()
        if len(means) < 2:
            continue
        if column == "label_weight":  # the lowest η against the best of the others
            means = means.iloc[[0, 1 + int(means.iloc[1:].argmax())]]
        ranked = means.sort_values(ascending=False, kind="stable")
        names = {value: value if value == "clean" else name.format(value) for value in means.index}
        best, other = ranked.index[[0, 1 if column == "method" else -1]]
        lead = ranked[best] - ranked[other]
        shown = ranked if column == "method" else means
        scores = ", ".join(f"{mean:.1f}% ({names[value]})" for value, mean in shown.items())
        verdict = f"{names[best]} is {lead:.1f} points above {names[other]}"
        yield question, f"{verdict}: {scores}."


def _clips(corpus: Corpus) -> pd.DataFrame:
    seconds = pd.Series(corpus.seconds).groupby(pd.Series(corpus.labels, name="Class"))
    durations = seconds.agg(lambda values: f"{values.mean():.2f} ± {values.std():.2f}")
    return pd.DataFrame({"Clips": seconds.size(), "Duration (s)": durations}).reset_index()


def _grid(rows: pd.DataFrame, index: list[str], column: str) -> pd.DataFrame:
    cells = rows.groupby([*index, column])["accuracy"].agg(spread).unstack(fill_value="")
    cells = cells.sort_index().sort_index(axis=1)
    cells.columns = [f"{column} = {value}" for value in cells.columns]
    return cells.reset_index().rename(columns=NAMES)

"""Figures 2–9 of Vuegen et al., as far as the study ran their settings, and a few more."""

import textwrap
from collections.abc import Iterator

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from earmark_study.report.exhibits import Exhibit
from earmark_study.report.results import METHOD_ORDER, NAMES, conditions, vary
from earmark_study.report.sections import METHODS, SINGLE, WEAK

# Section, file, title, mode, x axis, one line for each.
_CURVES = [
    (METHODS, "methods-noise-single", "The methods in noise, on single labels",
     "single", "snr", "method"),
    (METHODS, "methods-noise-weak", "The methods in noise, on weak labels",
     "weak", "snr", "method"),
    (METHODS, "methods-overlap", "The methods when training events overlap",
     "weak", "overlap", "method"),
    (SINGLE, "figure-2", "Figure 2. LRM-NMD by label weight, on single labels",
     "single", "label_weight", "n_train"),
    (SINGLE, "figure-4", "Figure 4. The methods by amount of training data",
     "single", "n_train", "method"),
    (SINGLE, "figure-5", "Figure 5. LRM-NMD in noise, on single labels",
     "single", "snr", "n_train"),
    (WEAK, "figure-6", "Figure 6. LRM-NMD by label weight, on weak labels",
     "weak", "label_weight", "n_labels"),
    (WEAK, "figure-7", "Figure 7. The methods by number of labels", "weak", "n_labels", "method"),
    (WEAK, "figure-8", "Figure 8. LRM-NMD in noise, on weak labels", "weak", "snr", "n_labels"),
    (WEAK, "figure-9", "Figure 9. LRM-NMD when training events overlap",
     "weak", "overlap", "n_labels"),
]  # fmt: skip
_MARKERS = "osD^vP*X<>"
_MOST_NUMBERED_CLASSES = 25
_MOST_ATOMS = 24
_ATOMS_A_ROW = 6


def figures(results: pd.DataFrame, classes: list[str], atoms: str | None) -> list[Exhibit]:
    """The `results` on `classes`, in the paper's order. `atoms` is any file of `save_atoms`."""
    drawn = [*_curves(results), *([_atoms(atoms, classes)] if atoms else [])]
    return [*sorted(drawn, key=lambda exhibit: exhibit.name), *_confusions(results, classes)]


def _curves(results: pd.DataFrame) -> Iterator[Exhibit]:
    for section, name, title, mode, x, hue in _CURVES:
        rows = vary(results, mode, x, hue)
        if section == METHODS:  # only the methods that were run along this axis, if several were
            rows = rows[rows.groupby(hue)[x].transform("nunique") > 1]
        if len(rows.groupby([x, hue])) > 1 and (section != METHODS or rows[hue].nunique() > 1):
            caption = f"Means and deviations over folds. Fixed: {conditions(rows, [x, hue])}."
            yield Exhibit(section, name, title, caption, _curve(rows, x, hue))


def _curve(rows: pd.DataFrame, x: str, hue: str) -> Figure:
    lines = list(rows[hue].cat.remove_unused_categories().cat.categories)
    # A method keeps its colour and marker from figure to figure.
    known = list(dict.fromkeys([*METHOD_ORDER, *lines])) if hue == "method" else lines
    looks = [known.index(line) % len(_MARKERS) for line in lines]
    figure = Figure(figsize=(7.5, 4.6))
    axes = sns.pointplot(
        rows,
        x=x,
        y="accuracy",
        hue=hue,
        hue_order=lines,
        palette=[sns.color_palette()[look] for look in looks],
        markers=[_MARKERS[look] for look in looks],
        errorbar="sd",
        dodge=0.05 * (len(lines) - 1),
        linewidth=1.6,
        markersize=6,
        err_kws={"linewidth": 1},
        legend=True,
        ax=figure.subplots(),
    )
    axes.set(xlabel=NAMES[x], ylabel="Accuracy (%)", ylim=(0, 102))
    title = textwrap.fill(NAMES[hue], 15)
    sns.move_legend(axes, "upper left", bbox_to_anchor=(1, 1), title=title, frameon=False)
    return figure


def _confusions(results: pd.DataFrame, classes: list[str]) -> Iterator[Exhibit]:
    """For the paper's method and for earmark's, on weak labels if those were run."""
    methods = [method for method in METHOD_ORDER[:2] if (results["method"] == method).any()]
    for method in methods or [results["method"].min()]:
        mode = results.loc[results["method"] == method, "mode"].max()
        rows = vary(results, mode, method=method)
        counts = np.zeros((len(classes), len(classes)))
        np.add.at(counts, (list(rows["answers"]), list(rows["predictions"])), 1)
        shares = 100 * counts / counts.sum(axis=1, keepdims=True)
        side = min(3.5 + 0.3 * len(classes), 16)
        figure = Figure(figsize=(side + 1, side))
        names = [_short(name) for name in classes]
        numbers = np.where(counts > 0, np.char.mod("%.0f", shares), "")
        axes = sns.heatmap(
            pd.DataFrame(shares, names, names),
            vmin=0,
            vmax=100,
            cmap="Blues",
            annot=numbers if len(classes) <= _MOST_NUMBERED_CLASSES else False,
            annot_kws={"size": 8},
            fmt="",
            cbar_kws={"label": "Share of the true class (%)"},
            ax=figure.subplots(),
        )
        axes.set(xlabel="Predicted class", ylabel="True class")
        axes.tick_params(axis="x", rotation=90)
        axes.tick_params(axis="y", rotation=0)
        title = f"What {method} confuses, on {mode} labels"
        caption = f"The test clips of all folds. Fixed: {conditions(rows)}."
        yield Exhibit(METHODS, f"confusion-{method}", title, caption, figure)


def _atoms(path: str, classes: list[str]) -> Exhibit:
    """Each class's atom at the start, learned without labels, and learned with them."""
    with np.load(path) as stored:
        stages, centres, hop = stored["atoms"], stored["centres"], float(stored["hop"])
    shown = min(len(classes), _MOST_ATOMS)
    across = min(shown, _ATOMS_A_ROW)
    blocks = -(-shown // across)
    figure = Figure(figsize=(2.4 + 1.3 * max(across, 3), 1 + 3.3 * blocks))
    grid = figure.subplots(3 * blocks, across, squeeze=False)
    ticks = np.linspace(0, len(centres) - 1, 3).astype(int)
    for (row, column), axes in np.ndenumerate(grid):
        stage, c = row % 3, row // 3 * across + column
        if c >= shown:
            axes.remove()
            continue
        atom = stages[stage, c]
        image = axes.imshow(
            20 * np.log10(np.maximum(atom.T / atom.max(), 1e-3)),
            extent=(0, len(atom) * hop, -0.5, len(centres) - 0.5),
            origin="lower",
            aspect="auto",
            cmap="cividis",
            clim=(-40, 0),
        )
        axes.grid(False)
        axes.set_yticks(ticks, [f"{hertz / 1000:.1f}" for hertz in centres[ticks]])
        axes.tick_params(labelleft=column == 0, labelbottom=stage == 2, labelsize=8)
        if stage == 0:
            axes.set_title(_short(classes[c], 16), fontsize=10)
        if column == 0:
            axes.set_ylabel(["Start", "η = 0", "η = 100"][stage], fontsize=10)
    figure.supxlabel("Time (s)", fontsize="medium")
    figure.supylabel("Frequency (kHz, mel scale)", fontsize="medium")
    figure.colorbar(
        image, ax=figure.axes, label="Level (dB from the atom's peak)", shrink=1 / blocks
    )
    caption = f"The atoms of {shown} classes: fold 1, all training clips, the highest SNR, λ = 5."
    return Exhibit(SINGLE, "figure-3", "Figure 3. What the atoms learn", caption, figure)


def _short(name: str, most: int = 24) -> str:
    return name if len(name) <= most else f"{name[: most - 7]}…{name[-6:]}"

"""The detection study's part of the report."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from earmark.audio.features import MelSettings
from earmark.audio.reading import measure
from earmark.events.plots import draw_timeline
from earmark_study.datasets.dcase_scenes import DEVELOPMENT, TEST, SceneSet
from earmark_study.detection.scoring import Found
from earmark_study.report.exhibits import Exhibit

SECTION = "Events in continuous audio"
PUBLISHED = Path(__file__).with_name("detection_published.tsv")  # the paper's Tables 1 and 2
EXEMPLAR = "exemplar-nmf"
_KINDS = {"event": "Event", "class": "Class-wise event", "frame": "Frame"}
_MEASURES = {"recall": "R", "precision": "P", "f": "F", "aeer": "AEER"}
_SETTINGS = {
    "sparsity": "λ, events",
    "background_sparsity": "λ, background",
    "offset": "Offset s",
    "stay": "Self-transition",
    "to_background": "Share to background",
    "f": "Mean F",
}
_ORIGINS = {
    None: "The scenes are synthetic: held-out clips over noise. Development and test scenes share "
    "no clip and no stretch of noise, and every method learns from clean clips alone.",
    "dcase2013": "The scenes are the dataset's own: Office Live and Office Synthetic.",
    "dcase2016": "The scenes are the dataset's own. Its development scenes were mixed from the "
    "training clips, so only the test scenes measure anything held out.",
}


def exhibits(
    table: str, scenes: SceneSet, found: Mapping[str, Found], trials: Sequence[Mapping[str, float]]
) -> Iterator[Exhibit]:
    """From the file `table` and what each method `found` in `scenes`. `trials` are ranked."""
    results = _read(table)
    split = TEST if (results["split"] == TEST).any() else DEVELOPMENT
    shown = results[results["split"] == split]
    yield _summary(shown, split, scenes)
    if (shown["snr"] != "").any():
        yield _curves(shown[shown["snr"] != ""], split)
    yield from _timelines(scenes, split, found)
    if EXEMPLAR in found:
        tuned = results[(results["method"] == EXEMPLAR) & (results["split"] == DEVELOPMENT)]
        published = _read(PUBLISHED) if scenes.origin == "dcase2013" else tuned[:0]
        yield _table_1(tuned, published[published["density"] == ""])
        if (tuned["snr"] != "").any():
            yield _table_2(tuned[tuned["snr"] != ""], published[published["snr"] != ""])
        best = pd.DataFrame(trials[:5]).round({"f": 1}).map("{:g}".format)
        yield Exhibit(
            SECTION,
            "detection-search",
            f"The best settings of {EXEMPLAR}",
            f"Of {len(trials):,} tried on the development scenes, by their mean F over the five "
            "metrics. All its results above are at the first.",
            best.rename(columns=_SETTINGS),
        )


def _read(path: str | Path) -> pd.DataFrame:
    table = pd.read_csv(path, sep="\t", dtype={"snr": str, "density": str})
    return table.fillna({"snr": "", "density": ""})


def _text(value: float | None, column: str = "f") -> str:
    return "" if value is None or pd.isna(value) else f"{value:.{2 if column == 'aeer' else 1}f}"


def _summary(results: pd.DataFrame, split: str, scenes: SceneSet) -> Exhibit:
    kinds = results["density"].eq("").map({True: "live", False: "synthetic"}).rename("Scenes")
    means = results.groupby([kinds, results["method"].rename("Method"), "metric"], sort=False)["f"]
    table = means.mean().unstack(sort=False).map(_text).rename(columns="F, {}".format)
    absent = "" if split == TEST else " This copy of the dataset has no test scenes."
    return Exhibit(
        SECTION,
        "detection-summary",
        f"Detection on the {split} scenes",
        f"{_ORIGINS[scenes.origin]}{absent} F in percent, averaged over the conditions. A frame "
        "is 10 ms. An event is found when its onset is within 100 ms; the offset variants also "
        "need its end, and the class variants weigh all classes alike. Only exemplar-nmf is tuned, "
        "on development scenes; the other methods run with their defaults.",
        table.reset_index(),
    )


def _curves(results: pd.DataFrame, split: str) -> Exhibit:
    figure = Figure(figsize=(10, 3.8))
    results = results.assign(snr=results["snr"].astype(float))
    for axes, metric in zip(figure.subplots(1, 3, sharey=True), reversed(_KINDS), strict=True):
        sns.lineplot(
            results[results["metric"] == metric],
            x="snr",
            y="f",
            hue="method",
            style="method",
            markers=True,
            errorbar=("pi", 100),
            legend=metric == "event",
            ax=axes,
        )
        axes.set(title=_KINDS[metric], xlabel="SNR (dB)", ylabel="F (%)", ylim=(0, 100))
        axes.set_xticks(results["snr"].unique())
    sns.move_legend(axes, "center left", bbox_to_anchor=(1, 0.5), title="Method")
    caption = "A line is the mean over the densities, and its band spans them."
    return Exhibit(SECTION, "detection-snr", f"F by SNR on the {split} scenes", caption, figure)


def _timelines(scenes: SceneSet, split: str, found: Mapping[str, Found]) -> Iterator[Exhibit]:
    """One scene for all methods, chosen by its condition and not by how well they do on it."""
    scene = min(
        (scene for scene in scenes.scenes if scene.split == split),
        key=lambda scene: (not scene.live, abs(scene.snr or 0), scene.density != "high"),
    )
    path = Path(scene.path)
    features = MelSettings(bands=64, low=100).for_rate(measure(path)[1])
    for method, events in found.items():
        yield Exhibit(
            SECTION,
            f"detection-timeline-{method}",
            f"Found and true events: {method}",
            f"The {split} scene {path.name}. Grey bars are the true events.",
            draw_timeline(path, features, events[scene.path], scene.references[0]),
        )


def _table_1(tuned: pd.DataFrame, published: pd.DataFrame) -> Exhibit:
    live = tuned[tuned["density"] == ""]
    sources = {"": live if len(live) else tuned, ", published": published}
    columns = {}
    for metric, title in _KINDS.items():
        for suffix, source in sources.items():
            means = source.groupby("metric")[list(_MEASURES)].mean()
            if len(means):
                columns[title + suffix] = {
                    prefix + name: _text(means[column].get(metric + variant), column)
                    for prefix, variant in (("", ""), ("Offset ", "-offset"))
                    for column, name in _MEASURES.items()
                }
    over = "Office Live's files and annotators" if len(live) else "the conditions"
    return Exhibit(
        SECTION,
        "detection-table-1",
        f"Table 1 of Gemmeke et al.: {EXEMPLAR} on the development scenes that it was tuned on",
        f"Means over {over}. R, P and F are percentages; AEER is errors per true event. As in the "
        "paper, these scenes chose the settings, so the figures tend to be optimistic.",
        pd.DataFrame(columns).rename_axis("Measure").reset_index(),
    )


def _table_2(tuned: pd.DataFrame, published: pd.DataFrame) -> Exhibit:
    known = published.set_index(["metric", "density", "snr"])["f"].to_dict()
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for metric, title in _KINDS.items():
        for one in tuned[tuned["metric"] == metric].to_dict("records"):
            snr, density = one["snr"], one["density"]
            row = rows.setdefault((metric, density), {"Metric": title, "Density": density})
            row[f"SNR {snr} dB"] = _text(one["f"])
            if (metric, density, snr) in known:
                row[f"SNR {snr} dB, published"] = _text(known[metric, density, snr])
    note = (
        "The settings were tuned on Office Live's development scenes, as in the paper. The labels "
        "of Office Synthetic were corrected after it was written."
        if known
        else "These scenes chose the settings."
    )
    return Exhibit(
        SECTION,
        "detection-table-2",
        f"Table 2 of Gemmeke et al.: {EXEMPLAR} on the development scenes, by density and SNR",
        f"F in percent. {note}",
        pd.DataFrame(list(rows.values())),
    )

"""From the config's experiments to settings, and from settings to jobs."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from earmark.errors import InputError
from earmark.registry import METHODS as MODELS
from earmark_study.classification.accuracy import Setting, order


class Method(NamedTuple):
    """`classify` maps a trial to predictions. `model` names a class with its own features."""

    classify: str
    axes: tuple[str, ...] = ()
    modes: tuple[str, ...] = ("single", "weak")
    model: str | None = None

    @property
    def is_nmd(self) -> bool:
        return "sparsity" in self.axes


_HERE = "earmark_study.classification"
METHODS = {
    **{name: Method(f"{_HERE}.trained:classify", model=at) for name, at in MODELS.items()},
    # The same algorithms as the command's lrm-nmd, but with the paper's features and start.
    "lrm-nmd": Method(f"{_HERE}.nmd:lrm_nmd", ("sparsity", "label_weight")),
    "s-nmd": Method(f"{_HERE}.nmd:supervised_nmd", ("sparsity",)),
    "e-nmd": Method(f"{_HERE}.nmd:exemplar_nmd", ("sparsity",), modes=("single",)),
    "gmm": Method(f"{_HERE}.baselines:gmm"),
    "svm": Method(f"{_HERE}.baselines:svm"),
}

# The paper's best settings stand in for what an experiment leaves out.
BEST: dict[str, dict[str, Any]] = {
    "single": {"n_train": "all", "sparsity": 5, "label_weight": 100},
    "weak": {"overlap": 0, "n_labels": 5, "sparsity": 5, "label_weight": 5},
}


def listed(value: Any) -> list[Any]:
    """A config `value` that may be one or several, as a list."""
    return value if isinstance(value, list) else [value]


def settings(experiment: dict[str, Any], snrs: list[float | str]) -> Iterator[Setting]:
    """Each combination of `snrs` and the `experiment`'s values that its methods can use."""
    mode = experiment["mode"]
    if foreign := experiment.keys() - BEST[mode].keys() - {"mode", "method", "only_snr"}:
        raise InputError(f"experiments: {', '.join(sorted(foreign))} has no meaning in {mode} mode")
    snrs = [snr for snr in snrs if snr in listed(experiment.get("only_snr", snrs))]
    for name in listed(experiment["method"]):
        if name not in METHODS or mode not in METHODS[name].modes:
            known = ", ".join(other for other in METHODS if mode in METHODS[other].modes)
            raise InputError(f"experiments: {mode} mode has no method {name!r}, only {known}")
        unused = {"sparsity", "label_weight"}.difference(METHODS[name].axes)
        axes = {
            axis: listed(experiment.get(axis, best))
            for axis, best in BEST[mode].items()
            if axis not in unused
        }
        for snr, *values in product(snrs, *axes.values()):
            yield Setting(mode, name, snr, **dict(zip(axes, values, strict=True)))


def batches(config: dict[str, Any]) -> dict[tuple[str, str], list[Setting]]:
    """The settings in `config` for each job of a fold, by method and SNR.

    Jobs are few, since the imports of one cost as much as several trainings.
    """
    snrs = listed(config["snr"])
    wanted = {one for experiment in config["experiments"] for one in settings(experiment, snrs)}
    if not wanted:
        raise InputError(f"no experiment runs at any of snr={snrs}")
    jobs = defaultdict(list)
    for setting in sorted(wanted, key=order):
        jobs[setting.method, str(setting.snr)].append(setting)
    return dict(jobs)

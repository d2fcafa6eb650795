"""`report.html`, one page with no outside parts, and the folders `tables/` and `figures/`."""

import base64
import platform
import shutil
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2
import yaml

from earmark.files import atomic, read_json
from earmark_study.corpus import Corpus
from earmark_study.report.sections import INDEX, INTRODUCTIONS, in_order

TEMPLATE = Path(__file__).with_name("page.html")
_PACKAGES = ["earmark", "snakemake", "numpy", "scipy", "numba", "soundfile", "soxr"]
_PACKAGES += ["scikit-learn", "pandas", "seaborn", "matplotlib"]


def describe(corpus: Corpus, noise: str | None) -> str:
    """A few sentences on the `corpus` and on the config's folder of `noise`."""
    noises = f"the recordings in {Path(noise).name}" if noise else "synthetic rain, hail and wind"
    return (
        f"{corpus.description} There are {len(corpus.labels)} clips of {len(corpus.classes)} "
        f"classes, {sum(corpus.seconds):.0f} s in all, read at {corpus.rate} Hz. "
        f"The noise is {noises}."
    )


def publish(folders: Iterable[str], corpus: Corpus, config: dict[str, Any], page: str) -> None:
    """Gather `folders` of exhibits (see `save_exhibits`) into `page` and the folders beside it.

    The page also shows the `corpus` and the `config` of the run.
    """
    home = Path(page).parent
    kinds = {".tsv": home / "tables", ".png": home / "figures"}
    for kind in kinds.values():
        kind.mkdir(exist_ok=True)
    exhibits = []
    for folder in folders:
        for exhibit in read_json(Path(folder, INDEX)):
            file = Path(folder, exhibit["file"])
            shutil.copyfile(file, kinds[file.suffix] / file.name)
            if file.suffix == ".png":
                exhibit["image"] = base64.b64encode(file.read_bytes()).decode()
            exhibits.append(exhibit)

    description = describe(corpus, config["noise"])
    template = jinja2.Template(TEMPLATE.read_text("utf-8"), autoescape=True, trim_blocks=True)
    html = template.render(
        corpus=corpus,
        description=description,
        sections=in_order(exhibits),
        introductions=INTRODUCTIONS,
        config=yaml.safe_dump(config, sort_keys=False, allow_unicode=True, default_flow_style=None),
        versions={"Python": platform.python_version()} | {p: _version(p) for p in _PACKAGES},
    )
    # accuracy.tsv has no column that could say what its data is.
    about = f"The results in this folder are on {corpus.title}.\n{description}\n"
    for path, text in ((home / "README.txt", about), (page, html)):
        with atomic(path) as draft:
            draft.write_text(text, "utf-8", errors="replace")


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "run from source"

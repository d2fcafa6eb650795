"""Tables and figures with their captions: what each study hands to the report."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import matplotlib as mpl
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from earmark.files import write_json
from earmark.labels.tables import table_text
from earmark_study.corpus import Corpus
from earmark_study.report.sections import INDEX


class Exhibit(NamedTuple):
    """`name` is the file's stem in `tables/` or `figures/`. All text is plain, never markup."""

    section: str
    name: str
    title: str
    caption: str
    content: pd.DataFrame | Figure


def use_style() -> None:
    """Call before drawing. Class names are never read as mathematics."""
    sns.set_theme(style="whitegrid", palette="colorblind")
    mpl.rcParams.update({"text.parse_math": False, "figure.constrained_layout.use": True})


def save_exhibits(exhibits: Iterable[Exhibit], folder: str, corpus: Corpus) -> None:
    """Write `exhibits` into `folder` as TSV or PNG, marked with the `corpus`, and an index."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    index = []
    for section, name, title, caption, content in exhibits:
        entry: dict[str, object] = {"section": section, "title": title, "caption": caption}
        if isinstance(content, Figure):
            path = Path(folder, f"{name}.png")
            content.suptitle(f"{title}\nData: {corpus.title}", fontsize="medium")
            content.savefig(path, dpi=120)
        else:
            path = Path(folder, f"{name}.tsv")
            header = list(map(str, content.columns))
            rows = content.astype(object).where(content.notna(), "").to_numpy().tolist()
            text = table_text([*header, "Data"], ([*row, corpus.title] for row in rows))
            path.write_text(text, "utf-8", errors="replace")
            entry |= {"header": header, "rows": [list(map(str, row)) for row in rows]}
        index.append(entry | {"file": path.name})
    write_json(Path(folder, INDEX), index)

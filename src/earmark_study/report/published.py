"""Results on NAR beside the numbers that Vuegen et al. give, which are in `published.tsv`.

A number there is a range from `low` to `high`, mostly of one value. If `less` names another
setting, as in `snr=0`, the number is the accuracy lost by going there.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from earmark_study.classification.accuracy import Setting
from earmark_study.report.exhibits import Exhibit
from earmark_study.report.results import NAMES
from earmark_study.report.sections import PAPER

PUBLISHED = Path(__file__).with_name("published.tsv")
_KEY = list(Setting._fields)


def comparisons(results: pd.DataFrame) -> Iterator[Exhibit]:
    """A table for each of the paper's sources that has settings among `results`."""
    means = results.groupby(_KEY)["accuracy"].mean().to_dict()
    published = pd.read_csv(PUBLISHED, sep="\t", dtype=str, keep_default_na=False)
    for source, claims in published.groupby("source"):
        rows = []
        for claim in claims.to_dict("records"):
            setting = Setting(*(claim[column] for column in _KEY))
            measured = means.get(setting, np.nan)
            axis, _, value = claim["less"].partition("=")
            if axis:
                measured -= means.get(setting._replace(**{axis: value}), np.nan)
            if np.isnan(measured):
                continue
            low, high = claim["low"], claim["high"]
            given = low if low == high else f"{low} to {high}"
            rows.append(
                {NAMES[column]: claim[column] for column in _KEY}
                | {
                    "Points lost at": f"{axis} = {value}" if axis else "",
                    "Published": " ± ".join(filter(None, [given, claim["deviation"]])),
                    "Here": round(measured, 1),
                    "Difference": round(measured - min(max(measured, float(low)), float(high)), 1),
                }
            )
        if rows:
            table = pd.DataFrame(rows)
            yield Exhibit(
                PAPER,
                f"published-{str(source).lower().replace(' ', '-')}",
                f"{source} of the paper",
                "Mean accuracy in percent. A difference is to the nearest end of a range.",
                table.loc[:, (table != "").any()],
            )

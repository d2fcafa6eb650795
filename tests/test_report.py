import json
import re

import pytest
import yaml

from earmark_study.classification.grid import batches
from earmark_study.corpus import Corpus
from earmark_study.report.exhibits import save_exhibits, use_style
from earmark_study.report.figures import figures
from earmark_study.report.page import publish
from earmark_study.report.published import comparisons
from earmark_study.report.results import load_results
from earmark_study.report.tables import tables

CLASSES = ["$\\frac$ & co", "<script>alert(1)</script>", "=1+1", "NA"]
CORPUS = Corpus("<b>", "Made up.", True, 8000, [""] * 8, CLASSES * 2, [1.0] * 8, [0] * 8)


def made_up_accuracy(setting, fold):
    loss = 0 if setting.snr == "clean" else 20 - setting.snr
    return 60 + (setting.n_labels or 0) + 2 * fold - loss


@pytest.fixture(scope="module")
def results(tmp_path_factory, pytestconfig):
    config = yaml.safe_load((pytestconfig.rootpath / "config/paper.yaml").read_text())
    rows = [
        setting._asdict()
        | {"n_train": 12 if setting.n_train == "all" else setting.n_train, "fold": fold}
        | {"accuracy": made_up_accuracy(setting, fold)}
        | {"answers": [0, 1, 2, 3], "predictions": [0, 1, 2, fold + 1]}
        for job in batches(config).values()
        for setting in job
        for fold in (1, 2)
    ]
    path = tmp_path_factory.mktemp("rows") / "rows.json"
    path.write_text(json.dumps(rows))
    return load_results([path])


def by_name(exhibits):
    return {exhibit.name: exhibit.content for exhibit in exhibits}


def test_tables_have_the_papers_shapes_and_hold_mean_and_deviation(results):
    made = by_name(tables(results, CORPUS))
    assert [made[f"table-{n}"].shape for n in (1, 2, 3, 4)] == [(4, 3), (24, 9), (33, 7), (30, 7)]
    table = made["table-4"]
    assert list(table["SNR (dB)"][:6]) == ["clean", "20", "10", "5", "3", "0"]
    assert table["n_labels = 2"][2] == "55.0 ± 1.4"
    answers = dict(made["findings"].to_numpy())
    assert answers["What does noise cost LRM-NMD?"].startswith("clean is 20.0 points above 0 dB")


def test_published_numbers_get_the_difference(results):
    made = by_name(comparisons(results))
    assert [len(made[f"published-table-{n}"]) for n in (2, 3, 4)] == [168, 165, 150]
    assert made["published-table-4"].iloc[4, -3:].tolist() == ["90.2 ± 3.9", 68.0, -22.2]
    losses = made["published-text"].query("`Points lost at` == 'snr = 0' and Mode == 'weak'")
    assert losses.iloc[0, -3:].tolist() == ["30 to 35", 10.0, -20.0]


def test_figures_are_all_there_with_labelled_axes(results):
    use_style()
    made = by_name(figures(results, CLASSES, None))
    assert {f"figure-{n}" for n in (2, 4, 5, 6, 7, 8, 9)} | {"confusion-lrm-nmd"} <= set(made)
    assert all(one.axes[0].get_xlabel() and one.axes[0].get_ylabel() for one in made.values())
    confusions = made["confusion-lrm-nmd"].axes[0].collections[0].get_array()
    assert confusions[3].tolist() == [0, 0, 50, 50]


def test_the_page_stands_alone_and_keeps_names_as_text(results, tmp_path):
    use_style()
    few = results[(results["method"] == "svm") & (results["mode"] == "weak")]
    save_exhibits([*tables(few, CORPUS), *figures(few, CLASSES, None)], tmp_path / "in", CORPUS)
    publish([tmp_path / "in"], CORPUS, {"noise": "<i>"}, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert not re.search("<(script|b|i)>", page)
    assert all(text in page for text in ("&lt;script&gt;alert(1)", ">NA<", ">=1+1<", "synthetic"))
    assert all(link.startswith(("#", "data:")) for link in re.findall('(?:src|href)="(.*?)"', page))
    assert page.count("<img") == len(list((tmp_path / "figures").iterdir())) == 2
    assert all("synthetic" in table.read_text() for table in (tmp_path / "tables").iterdir())
    assert "\n=1+1" not in (tmp_path / "tables" / "table-1.tsv").read_text()

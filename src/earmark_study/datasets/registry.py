"""The datasets by name. Any other value of `dataset` is a folder of clips."""

DATASETS = {
    "demo": "earmark_study.datasets.demo:DEMO",
    "nar": "earmark_study.datasets.nar:NAR",
    "dcase2013": "earmark_study.datasets.dcase:DCASE_2013",
    "dcase2016": "earmark_study.datasets.dcase:DCASE_2016",
}

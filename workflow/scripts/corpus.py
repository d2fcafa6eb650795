from pathlib import Path
from pkgutil import resolve_name

from job_log import log_to

from earmark.labels.clips import read_clips
from earmark_study.corpus import survey

log_to(snakemake.log[0])
about = snakemake.params.about
folder, name = Path(about["folder"]), about["name"]
if about["dataset"]:
    dataset = resolve_name(about["dataset"])
    corpus = survey(dataset.clips(folder), name, dataset.description, dataset.synthetic)
else:
    corpus = survey(read_clips(folder), name, f"The clips in the folder {name}.", synthetic=False)
corpus.save(snakemake.output.corpus)

from pathlib import Path
from pkgutil import resolve_name

from job_log import log_to

from earmark_study.datasets.dataset import Source

log_to(snakemake.log[0])
source = Source(Path("resources", "downloads"), **snakemake.params.source)
resolve_name(snakemake.params.dataset).fetch(Path(snakemake.output.folder), source)

from job_log import log_to

from earmark_study.datasets.dcase_scenes import SceneSet
from earmark_study.detection.scoring import load_found, write_table

log_to(snakemake.log[0])
found = dict(zip(snakemake.params.methods, map(load_found, snakemake.input.events), strict=True))
write_table(SceneSet.load(snakemake.input.scenes), found, snakemake.output.table)

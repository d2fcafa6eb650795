from job_log import log_to

from earmark_study.datasets.dcase_scenes import SceneSet
from earmark_study.detection.scoring import train

log_to(snakemake.log[0])
scenes, params = SceneSet.load(snakemake.input.scenes), snakemake.params
model = train(snakemake.wildcards.method, scenes, params.seed, **params.options)
model.save(snakemake.output.model)

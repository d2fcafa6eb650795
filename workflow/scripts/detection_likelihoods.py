from dataclasses import replace

from job_log import log_to

from earmark.trained import load
from earmark_study.datasets.dcase_scenes import SceneSet
from earmark_study.detection.search import save_likelihoods

log_to(snakemake.log[0])
weights = {name: float(value) for name, value in snakemake.wildcards.items()}
model = replace(load(snakemake.input.model).fitted, **snakemake.params.settings, **weights)
save_likelihoods(model, SceneSet.load(snakemake.input.scenes), snakemake.output.likelihoods)

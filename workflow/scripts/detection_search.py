from dataclasses import replace

from job_log import log_to

from earmark.files import write_json
from earmark.trained import load
from earmark_study.datasets.dcase_scenes import SceneSet
from earmark_study.detection.search import load_likelihoods, search

log_to(snakemake.log[0])
weights = {name: float(value) for name, value in snakemake.wildcards.items()}
model = replace(load(snakemake.input.model).fitted, **snakemake.params.settings, **weights)
scenes = SceneSet.load(snakemake.input.scenes)
stored = load_likelihoods(scenes, snakemake.input.likelihoods)
write_json(snakemake.output.trials, search(model, scenes, stored, **snakemake.params.grid))

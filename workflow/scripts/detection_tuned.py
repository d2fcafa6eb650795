from dataclasses import replace

from job_log import log_to

from earmark.files import write_json
from earmark.trained import load
from earmark_study.datasets.dcase_scenes import SceneSet
from earmark_study.detection.search import find_tuned_events

log_to(snakemake.log[0])
given = snakemake.input
model = replace(load(given.model).fitted, **snakemake.params.settings)
found = find_tuned_events(model, SceneSet.load(given.scenes), given.trials, given.likelihoods)
write_json(snakemake.output.events, found)

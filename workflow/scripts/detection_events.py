from job_log import log_to

from earmark.files import write_json
from earmark.trained import load
from earmark_study.datasets.dcase_scenes import SceneSet
from earmark_study.detection.scoring import find_events

log_to(snakemake.log[0])
found = find_events(load(snakemake.input.model).fitted, SceneSet.load(snakemake.input.scenes))
write_json(snakemake.output.events, found)

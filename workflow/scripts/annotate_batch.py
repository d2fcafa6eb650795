from pathlib import Path

from job_log import log_to

from earmark.annotating import detect_batch

log_to(snakemake.log[0])
params, model, rows = snakemake.params, Path(snakemake.input.model), Path(snakemake.output.rows)
detect_batch(model, params.members, params.threshold, params.code, Path(params.store), rows)

from pathlib import Path

from job_log import log_to

from earmark.annotating import write_events

log_to(snakemake.log[0])
write_events(snakemake.input.batches, Path(snakemake.params.store), Path(snakemake.output.events))

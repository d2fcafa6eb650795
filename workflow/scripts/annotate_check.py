from job_log import log_to

from earmark.annotating import refuse_problems

log_to(snakemake.log[0])
refuse_problems(snakemake.input.batches)

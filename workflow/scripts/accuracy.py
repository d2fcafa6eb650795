from job_log import log_to

from earmark_study.classification.accuracy import write_accuracy

log_to(snakemake.log[0])
write_accuracy(snakemake.input.batches, snakemake.output.table)

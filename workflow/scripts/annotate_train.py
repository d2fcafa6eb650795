from job_log import log_to

from earmark.cli.describing import class_table
from earmark.training import train

log_to(snakemake.log[0])
model = train(**snakemake.params.options, output=snakemake.output.model)
print(class_table(model))

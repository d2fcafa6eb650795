from pathlib import Path

from job_log import log_to

from earmark.annotating import read_outcomes
from earmark.cli.describing import class_table
from earmark.monitoring.report import write_report
from earmark.trained import load

log_to(snakemake.log[0])
model, outcomes = load(snakemake.input.model), read_outcomes(snakemake.input.batches)
table, page = Path(snakemake.output.table), Path(snakemake.output.page)
write_report(model, class_table(model), outcomes, table, page, **snakemake.params.options)

from job_log import log_to

from earmark.files import write_json
from earmark_study.classification.segments import plan_fold
from earmark_study.corpus import Corpus

log_to(snakemake.log[0])
labels = Corpus.load(snakemake.input.corpus).labels
plan = plan_fold(labels, snakemake.params.seed, int(snakemake.wildcards.fold))
write_json(snakemake.output.plan, plan)

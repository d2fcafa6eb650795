from job_log import log_to

from earmark_study.classification.accuracy import Setting
from earmark_study.classification.batch import run_batch
from earmark_study.classification.trial import Fold

log_to(snakemake.log[0])
params = snakemake.params
fold = Fold.load(int(snakemake.wildcards.fold), params.seed, **snakemake.input)
settings = [Setting(*values) for values in params.settings]
run_batch(fold, settings, params.classify, params.options, params.code, snakemake.output.rows)

from job_log import log_to

from earmark_study.corpus import Corpus
from earmark_study.report.page import publish

log_to(snakemake.log[0])
corpus = Corpus.load(snakemake.input.corpus)
publish(snakemake.input.exhibits, corpus, snakemake.params.config, snakemake.output.page)

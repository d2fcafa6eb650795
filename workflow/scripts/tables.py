from job_log import log_to

from earmark_study.corpus import Corpus
from earmark_study.report.exhibits import save_exhibits
from earmark_study.report.published import comparisons
from earmark_study.report.results import load_results
from earmark_study.report.tables import tables

log_to(snakemake.log[0])
results, corpus = load_results(snakemake.input.batches), Corpus.load(snakemake.input.corpus)
published = comparisons(results) if snakemake.params.on_nar else []
save_exhibits([*tables(results, corpus), *published], snakemake.output.folder, corpus)

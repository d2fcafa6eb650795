from job_log import log_to

from earmark_study.corpus import Corpus
from earmark_study.report.exhibits import save_exhibits, use_style
from earmark_study.report.figures import figures
from earmark_study.report.results import load_results

log_to(snakemake.log[0])
use_style()
results, corpus = load_results(snakemake.input.batches), Corpus.load(snakemake.input.corpus)
drawn = figures(results, corpus.classes, snakemake.input.atoms)
save_exhibits(drawn, snakemake.output.folder, corpus)

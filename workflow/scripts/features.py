from pkgutil import resolve_name

from job_log import log_to

from earmark_study.classification.spectrograms import configured, extract
from earmark_study.corpus import Corpus, load_noise

log_to(snakemake.log[0])
corpus, noise = Corpus.load(snakemake.input.corpus), load_noise(snakemake.input.noise)
params, snr = snakemake.params, snakemake.wildcards.snr
if params.model:
    settings = resolve_name(params.model).default_features.for_rate(corpus.rate)
else:
    settings = configured(params.features, corpus.rate)
made = extract(corpus, noise, snr, params.seed, settings, summed=not params.model)
made.save(snakemake.output.spectrograms)

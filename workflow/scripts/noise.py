from pathlib import Path

from job_log import log_to

from earmark_study.corpus import Corpus, save_noise
from earmark_study.datasets.noise import generated_noise, recorded_noise

log_to(snakemake.log[0])
rate, folder = Corpus.load(snakemake.input.corpus).rate, snakemake.params.folder
noise = recorded_noise(Path(folder), rate) if folder else generated_noise(rate)
save_noise(noise, snakemake.output.noise)

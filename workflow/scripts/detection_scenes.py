from pathlib import Path

from job_log import log_to

from earmark_study.corpus import Corpus, load_noise
from earmark_study.datasets.dcase_scenes import SceneSet
from earmark_study.detection.scenes import write_scenes

log_to(snakemake.log[0])
given, params, folder = snakemake.input, snakemake.params, Path(snakemake.output.folder)
folder.mkdir(parents=True)
if given.dataset:
    scenes = SceneSet.load(given.dataset)
else:
    corpus, noise = Corpus.load(given.corpus), load_noise(given.noise)
    scenes = write_scenes(corpus, noise, folder, params.seed, **params.scenes)
scenes.save(folder)

from job_log import log_to

from earmark_study.corpus import Corpus
from earmark_study.datasets.dcase_scenes import SceneSet
from earmark_study.detection.scoring import load_found
from earmark_study.detection.search import ranked_trials
from earmark_study.report.detection import exhibits
from earmark_study.report.exhibits import save_exhibits, use_style

log_to(snakemake.log[0])
use_style()
given = snakemake.input
found = dict(zip(snakemake.params.methods, map(load_found, given.events), strict=True))
trials = [trial for trial, _ in ranked_trials(given.trials)]
drawn = exhibits(given.table, SceneSet.load(given.scenes), found, trials)
save_exhibits(drawn, snakemake.output.folder, Corpus.load(given.corpus))

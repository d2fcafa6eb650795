from job_log import log_to

from earmark_study.classification.nmd import save_atoms
from earmark_study.classification.trial import Fold

log_to(snakemake.log[0])
fold = Fold.load(1, snakemake.params.seed, **snakemake.input)
save_atoms(fold, snakemake.output.atoms, **snakemake.params.options)

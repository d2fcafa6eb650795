# snakemake --profile profiles/slurm
# Add slurm_account and slurm_partition to default-resources if your cluster needs them.
executor: slurm
jobs: 100
latency-wait: 60

# Each rule states its own threads, memory and run time; override them with `set-resources`.
default-resources:
  mem_mb: 1000
  runtime: 10
  lanes: 1

# No job asks for more than two cores: one that fits no node would wait in the queue for ever.
set-threads:
  annotate_train: 2

# Most jobs take seconds, so they are submitted in groups, which run two at a time.
groups:
  corpus: prepare
  noise: prepare
  features: prepare
  folds: prepare
  classify: train
  atoms: train
  detection_scenes: detect
  detection_model: detect
  detection_likelihoods: detect
  detection_search: detect
  detection_tuned: detect
  detection_events: detect
  accuracy: publish
  detection: publish
  detection_exhibits: publish
  tables: publish
  figures: publish
  report: publish
group-components:
  train: 12
resources:
  lanes: 2
set-resource-scopes:
  lanes: local

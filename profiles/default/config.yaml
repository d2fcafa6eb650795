# Snakemake reads this on every run, and it overrides a cluster's profile key by key.
rerun-incomplete: true
show-failed-logs: true
scheduler: greedy
nolock: true  # the workflow takes its own locks, which a killed run does not leave behind
# Snakemake's own rate of 100 a second. It wakes once a timespan for every job that has ended, so a
# longer one costs less CPU late in a run. It also waits up to one timespan before it exits.
max-jobs-per-timespan: 300/3s

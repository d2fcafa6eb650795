#!/usr/bin/env bash
# Sets up a one-node SLURM on 127.0.0.1, runs both studies at a small size and `annotate` through
# it and without it, and checks that the tables are the same. Arguments go to both runs of snakemake.
#
# Run it as root, in a throw-away Debian machine that has slurmctld, slurmd, slurm-client and munge.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
conf=/etc/slurm/slurm.conf  # jobs lose SLURM_CONF, so the file can be nowhere else
export PATH="$root/.venv/bin:$PATH:/usr/sbin"

refuse() { echo "$1" >&2; exit 1; }
for existing in "$conf" /etc/slurm-llnl/slurm.conf /run/slurm/conf "${SLURM_CONF:-}"; do
    if [[ -e $existing || -L $existing ]]; then refuse "$existing exists: SLURM is set up here already."; fi
done
if pgrep -x 'slurmctld|slurmd' >/dev/null; then refuse "SLURM is running here already."; fi
[[ $(id -u) == 0 ]] || refuse "This needs root."
for program in munged mungekey slurmctld slurmd sbatch snakemake; do
    command -v "$program" >/dev/null || refuse "$program is missing; see docs/clusters.md."
done

scratch=$(mktemp -d)
chmod 755 "$scratch"
daemons=()
stop() {
    if ((${#daemons[@]} == 3)); then
        timeout 10 scancel --partition one || true
        for _ in {1..20}; do [[ $(timeout 5 squeue --noheader) ]] || break; sleep 1; done
    fi
    if ((${#daemons[@]})); then kill "${daemons[@]}" 2>/dev/null || true; fi
    wait
    if grep -qsF "$scratch" "$conf"; then rm "$conf"; fi
    echo "SLURM is stopped. Its logs and the results are in $scratch."
}
trap stop EXIT

host=$(hostname -s)
set -o noclobber
cat >"$conf" <<CONF
ClusterName=earmark
SlurmctldHost=$host(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$scratch/munge.socket
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
MinJobAge=86400
NodeName=$host NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=one Nodes=$host Default=YES MaxTime=INFINITE State=UP
CONF

start() { "$@" >"$scratch/$1.log" 2>&1 & daemons+=($!); }
await() {
    for _ in {1..60}; do if "$@"; then return; fi; sleep 1; done
    refuse "SLURM did not start."
}
idle() { [[ $(sinfo --noheader --format %T 2>/dev/null) == idle ]]; }

mungekey --keyfile "$scratch/munge.key"
start munged --foreground --key-file "$scratch/munge.key" --socket "$scratch/munge.socket" \
    --pid-file "$scratch/munge.pid" --seed-file "$scratch/munge.seed"
await test -S "$scratch/munge.socket"
start slurmctld -D
start slurmd -D
await idle

# Synthetic clips to train on, and recordings whose names give their starts.
PYTHONPATH="$root/tests" python - "$scratch" <<'PYTHON'
import sys
from pathlib import Path

import sounds

scratch = Path(sys.argv[1])
sounds.write_clips(scratch / "clips")
for hour, take in enumerate(sorted(sounds.write_recordings(scratch / "site", 4).glob("*.wav"))):
    take.rename(take.with_name(f"20240501_0{hour}0000.wav"))
PYTHON
cat >"$scratch/more.yaml" <<YAML
detection:
  method: [exemplar-nmf, lrm-nmd]
  snr: [6]
  density: [medium]
  scenes: 1
  seconds: 5
labels: $scratch/clips
recordings: $scratch/site
method: lrm-nmd
YAML

study() {
    snakemake all annotate --snakefile "$root/Snakefile" \
        --configfile "$root/tests/tiny.yaml" "$scratch/more.yaml" "$@"
}
study --directory "$scratch/local" --cores 2 "$@"
# This SLURM keeps no accounts.
study --directory "$scratch/slurm" --profile "$root/profiles/slurm" --slurm-status-command squeue \
    --slurm-no-account --slurm-init-seconds-before-status-checks 5 "$@"

squeue --states all --format '%i %T %C %m %l %M %k'
for table in accuracy.tsv detection.tsv events.tsv summary.tsv; do
    cmp "$scratch"/local/results/*/"$table" "$scratch"/slurm/results/*/"$table"
    echo "$table is the same on SLURM as without it."
done

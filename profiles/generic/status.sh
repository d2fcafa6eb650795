#!/bin/sh
# Tells Snakemake whether the PBS Pro job $1 is running, a success, or has failed.

# -x includes finished jobs, but is refused by a server that keeps no history.
report=$(qstat -f -x "$1" 2>&1) || report=$(qstat -f "$1" 2>&1)

field() {
    printf '%s\n' "$report" | sed -n "s/^ *$1 = //p"
}

case $(field job_state) in
F | X)
    # A job that was deleted in the queue has no exit status.
    if [ "$(field Exit_status)" = 0 ]; then echo success; else echo failed; fi
    ;;
*)
    case $report in
    # The job has ended and is forgotten. Snakemake fails it if its outputs are missing.
    *"Unknown Job Id"*) echo success ;;
    *"qstat: not found"* | *"qstat: command not found"*) echo "$report" >&2 && exit 1 ;;
    # It is queued, held or running, or the server does not answer for now.
    *) echo running ;;
    esac
    ;;
esac

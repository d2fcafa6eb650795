"""The status command of profiles/generic, against stand-ins for PBS Pro's commands."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

PROFILE = Path(__file__).parents[1] / "profiles/generic"
FINISHED = "echo '    job_state = F'"


def with_commands(folder, **scripts):
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    return os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"}


@pytest.mark.parametrize(
    ("qstat", "status"),
    [
        ("echo '    job_state = Q'", "running"),
        ("echo '    job_state = E'; echo '    Exit_status = 0'", "running"),
        (f"{FINISHED}; echo '    Exit_status = 0'", "success"),
        (f"{FINISHED}; echo '    Exit_status = -29'", "failed"),
        (FINISHED, "failed"),
        ("echo 'qstat: cannot connect to server' >&2; exit 1", "running"),
        ("[ $2 = -x ] && exit 1; echo 'qstat: Unknown Job Id 7.pbs' >&2; exit 153", "success"),
    ],
)
def test_the_status_of_a_job(tmp_path, qstat, status):
    environment = with_commands(tmp_path, qstat=qstat)
    printed = subprocess.check_output([PROFILE / "status.sh", "7.pbs"], env=environment, text=True)
    assert printed == f"{status}\n"


def test_a_killed_job_ends_the_run(tmp_path):
    killed = f"{FINISHED}; echo '    Exit_status = 271'"
    environment = with_commands(tmp_path, qsub="echo 7.pbs", qstat=killed, qdel="true")
    (tmp_path / "Snakefile").write_text('rule one:\n  output: "out"\n  shell: "touch out"\n')
    command = [sys.executable, "-m", "snakemake", "--profile", PROFILE]
    command += ["--seconds-between-status-checks", "1"]
    run = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120
    )
    assert run.returncode == 1
    assert "Error in rule one" in run.stderr and "7.pbs" in run.stderr

import os
import subprocess
import sys

import psutil
import pytest

from earmark.sidecar import sidecar


@pytest.mark.parametrize("threads", ["1", "2"])
def test_a_second_process_is_used_only_with_a_second_core(threads, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    with sidecar("os") as submit:
        assert submit(divmod, 7, 2)() == (3, 1)
        assert (submit(os.getpid)() == os.getpid()) == (threads == "1")


def test_a_second_process_that_dies_is_an_error(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    with pytest.raises(ChildProcessError), sidecar("os") as submit:
        submit(os._exit, 1)()


def test_the_second_process_ends_with_the_first(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    script = """if True:
        import os, time
        from earmark.sidecar import sidecar
        with sidecar("os") as submit:
            print(submit(os.getpid)(), flush=True)
            submit(time.sleep, 600)()
    """
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as first:
        second = psutil.Process(int(first.stdout.readline()))
        first.kill()
    psutil.wait_procs([second], timeout=10)
    assert not second.is_running() or second.status() == psutil.STATUS_ZOMBIE

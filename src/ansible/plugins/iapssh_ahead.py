"""Opening the connections of a play's batch ahead of its forks. Each host's own call does what this leaves undone."""
from __future__ import annotations

import contextlib
import json
import multiprocessing
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from iapssh_run import claim, run_path

HOSTS_AT_A_TIME = 128


def in_background(work: Callable[[], None]) -> None:
    """In a copy of this worker that holds none of its streams, and that nobody waits for."""
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        os.setsid()
        if os.fork() == 0:
            nothing = os.open(os.devnull, os.O_RDWR)
            for descriptor in map(int, os.listdir("/dev/fd")):
                os.dup2(nothing, descriptor)
            # Mitogen pins a worker to one core. Its hook frees a child, and with it all the tunnels.
            if unpin := getattr(sys.modules.get("mitogen.parent"), "_preexec_hook", None):
                unpin()
            work()
    finally:
        os._exit(0)


def open_ahead(executable: str, variables: Mapping[str, Any],
               call_for: Callable[[Mapping[str, Any]], list[str]]) -> None:
    """Hands iapssh the calls that this task will make to the other hosts of the batch."""
    worker: Any = multiprocessing.current_process()
    task, manager = worker._task, worker._variable_manager
    # A task that is delegated may be the one that makes the batch's VMs.
    if task.delegate_to:
        return
    play, batch = task._parent._play, variables["ansible_play_batch"]
    names = [name for name in claim(play._uuid, batch) if name != worker._host.name]

    def calls_to(some: list[str]) -> Iterator[str]:
        for name in some:
            with contextlib.suppress(Exception):
                if call := call_for(manager.get_vars(play=play, host=manager._inventory.get_host(name), task=task,
                                                     _hosts=batch, _hosts_all=variables["ansible_play_hosts_all"])):
                    yield json.dumps(call) + "\n"

    def work() -> None:
        # Working a call out takes some milliseconds, so it is done no faster than the connections open.
        for start in range(0, len(names), HOSTS_AT_A_TIME):
            calls = "".join(calls_to(names[start:start + HOSTS_AT_A_TIME]))
            if not os.path.exists(run_path(play._uuid)):  # the run has ended
                return
            if calls and subprocess.run([executable, "open", "--calls"], input=calls, text=True).returncode != 0:
                return

    if names:
        in_background(work)

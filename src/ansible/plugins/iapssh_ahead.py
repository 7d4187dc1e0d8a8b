"""Opening the connections of a play's batch ahead of its forks. Each host's own call does what this leaves undone."""
from __future__ import annotations

import json
import multiprocessing
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from typing import Any

from iapssh_run import claim, optional


def open_ahead(executable: str, variables: Mapping[str, Any],
               call_for: Callable[[Mapping[str, Any]], list[str]]) -> None:
    """Hands iapssh the calls that this task will make to the other hosts of the batch."""
    worker: Any = multiprocessing.current_process()
    task, manager = worker._task, worker._variable_manager
    # A task that is delegated may be the one that makes the batch's VMs.
    if task.delegate_to:
        return
    play, batch = task._parent._play, variables["ansible_play_batch"]
    with tempfile.TemporaryFile("w+") as calls:
        for name in claim(play._uuid, batch):
            if name == worker._host.name:
                continue
            with optional("opening ahead for " + name):
                if call := call_for(manager.get_vars(play=play, host=manager._inventory.get_host(name), task=task,
                                                     _hosts=batch, _hosts_all=variables["ansible_play_hosts_all"])):
                    print(json.dumps(call), file=calls)
        if calls.tell():
            calls.seek(0)
            # Mitogen pins this process to one core. Its hook frees a child, and with it all the tunnels.
            unpin = getattr(sys.modules.get("mitogen.parent"), "_preexec_hook", None)
            subprocess.Popen([executable, "open", "--calls"], stdin=calls, stdout=subprocess.DEVNULL,
                             stderr=subprocess.DEVNULL, start_new_session=True, preexec_fn=unpin)

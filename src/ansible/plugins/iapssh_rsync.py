"""synchronize runs the first ssh on PATH. For one task and its host, that becomes iapssh."""
from __future__ import annotations

import multiprocessing
import os
import shlex
import tempfile
from pathlib import Path
from typing import Any

from ansible import constants

from iapssh_run import optional


def serve_rsync(executable: str, words: list[str]) -> None:
    """`words` are the host, and the arguments that go before rsync's own."""
    folder = Path(tempfile.mkdtemp(prefix="iapssh-ssh-", dir=constants.DEFAULT_LOCAL_TMP))
    (folder / "link").mkdir()
    (folder / "link/ssh").symlink_to(os.path.abspath(executable))
    told = shlex.quote("\x1f".join(words))
    (folder / "ssh").write_text(f"#!/bin/sh\n# iapssh's\nIAPSSH_INTERNAL_HOST={told} "
                                f'exec {shlex.quote(str(folder / "link/ssh"))} "$@"\n')
    (folder / "ssh").chmod(0o700)
    os.environ["PATH"] = os.pathsep.join([str(folder), os.environ.get("PATH", os.defpath)])


def may_run_rsync() -> bool:
    with optional("finding the task's action"):
        worker: Any = multiprocessing.current_process()
        return "synchronize" in worker._task.action
    return True


def pass_path_to(task: Any) -> None:
    """Mitogen runs the module in a process that was started before this one, and gives it the task's environment."""
    task.environment = [*(task.environment or []), {"PATH": os.environ["PATH"]}]

"""The variables that are about the machine that a task dials, which are not always those that Ansible has at hand."""
from __future__ import annotations

import copy
import multiprocessing
from collections.abc import Mapping
from typing import Any

from ansible import template
from ansible.parsing.dataloader import DataLoader

from iapssh_origins import find_host
from iapssh_run import optional

# Plays use these two for other things.
COMMON = {"project", "zone"}


def render(value: Any, variables: Mapping[str, Any]) -> Any:
    if isinstance(value, str) and "{" not in value:
        return value
    loader = DataLoader()
    loader.set_basedir(str(variables.get("playbook_dir", ".")))
    return template.Templar(loader=loader, variables=dict(variables)).template(value)


def try_render(value: Any, variables: Mapping[str, Any]) -> Any:
    """What cannot be rendered stays a template, which iapssh refuses if it needs it."""
    with optional("rendering an option", quoting=False):
        return render(value, variables)
    return value


def as_delegate(variables: Mapping[str, Any], delegate: str, tasks_own: Mapping[str, Any]) -> Mapping[str, Any]:
    """Among a delegate's variables, Ansible leaves inventory_hostname as it was. Only the task's own can mean that."""
    theirs = {name: variables[name] for name in ("hostvars", "ansible_loop_var", "ansible_index_var")
              if name in variables} | variables["ansible_delegated_vars"][delegate]
    kept = {name: try_render(theirs[name], theirs) for name in tasks_own
            if "inventory_hostname" in str(theirs.get(name))}
    with optional("finding the delegate"):
        delegate = find_host(variables["hostvars"]._inventory, delegate).name
    return {**theirs, **kept, "inventory_hostname": delegate}


def of_machine(dialled: str, variables: Mapping[str, Any]) -> Mapping[str, Any]:
    """A plugin for jails dials another of the inventory's hosts than its own. None, if they cannot be had."""
    own = [try_render(variables.get(name), variables) for name in ("ansible_ssh_host", "ansible_host")]
    if dialled in own or (not any(own) and dialled == variables.get("inventory_hostname")):
        return variables
    with optional("finding the host that is dialled"):
        manager = variables["hostvars"]._variable_manager
        host = find_host(manager._inventory, dialled)
        if host.name not in manager._inventory.hosts or host.name == variables["inventory_hostname"]:
            return variables
        task: Any = getattr(multiprocessing.current_process(), "_task", None)  # reset_connection has no worker
        return dict(manager.get_vars(play=task and task._parent._play, host=host, task=task))
    return {}


def without_loops(variables: Mapping[str, Any], delegate: str | None) -> Mapping[str, Any]:
    """A loop variable places no host. One that has such a name gives way to the value that it hides."""
    names = {variables.get("ansible_loop_var"), variables.get("ansible_index_var")}
    hidden: dict[str, Any] = {}
    with optional("looking behind a loop variable"):
        worker: Any = multiprocessing.current_process()
        task: Any = getattr(worker, "_task", None)  # reset_connection has no worker
        outermost = task
        while task is not None:
            control = getattr(task, "loop_control", None)
            own = {getattr(control, "loop_var", None), getattr(control, "index_var", None)}
            if own & COMMON:
                names, outermost = names | own, task
            task = getattr(task, "_parent", None)
        if names & COMMON:
            # An include keeps its loop's variables among its own.
            outermost = copy.copy(outermost)
            outermost.vars = {name: value for name, value in outermost.vars.items() if name not in names}
            manager = worker._variable_manager
            host = find_host(manager._inventory, delegate) if delegate else worker._host
            hidden = manager.get_vars(play=worker._task._parent._play, host=host, task=outermost)
    shadows = COMMON & names
    if not shadows:
        return variables
    behind = {name: hidden[name] if hidden else "{{ unknown }}" for name in shadows if name in hidden or not hidden}
    return {**{name: value for name, value in variables.items() if name not in shadows}, **behind}

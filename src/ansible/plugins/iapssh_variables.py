"""The variables that may say where a host is, as flags for iapssh. iapssh alone decides what they mean."""
from __future__ import annotations

import copy
import json
import multiprocessing
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ansible import template
from ansible.inventory.host import Host
from ansible.parsing.dataloader import DataLoader

from iapssh_run import locked, optional, run_id, run_path

ID = r"[a-z0-9][a-z0-9.:-]{0,127}"
LINK = rf"((https?:)?//[\w.:-]+/(compute/\w+/)?)?projects/{ID}"
PROJECT = rf"{ID}|{LINK}"
ZONE = rf"({LINK}/)?(zones/)?[a-z][a-z0-9-]*\d-[a-z][a-z0-9]*"
PATH = r"[^{\n\0]{1,1024}"
# A command line is public, so a value is told only if it has the shape of what its name stands for. The last column
# is for a name that nothing else uses: there, any other value is a mistake for iapssh to refuse.
SHAPES = [(re.compile(name), re.compile(shape), is_ours) for name, shape, is_ours in (
    ("project", PROJECT, False),
    ("zone", ZONE, False),
    ("ansible_gcloud_project", PROJECT, True),
    ("ansible_gcloud_zone", ZONE, True),
    (r"\w*selfLink", rf"{LINK}/zones/{ID}/instances/{ID}", False),
    (r"ansible_(ssh_|gcloud_)?host", r"[\w.:@/\\\[\]%-]{1,1024}", True),
    ("inventory_hostname|ansible_config_file", PATH, False),
    ("iapssh_(direct|dest_group|region|network)|ansible_gcloud_(account|configuration)", r"[\w.:@/+'-]{1,512}", True),
    ("ansible_gcloud_(executable|private_key_file)|ansible_access_token_file"
     "|ansible_(ssh_|gcloud_)?known_hosts_file", PATH, True),
    (r"project_id|(?i:\w*(gcp|gce|gcloud|google)\w*project(_id|_name)?)", ID, False),
    (r"\w*networkInterfaces", r"[\da-fA-F.:]+", False),
)]
TOLD = re.compile("|".join(f"(?:{name.pattern})" for name, _, _ in SHAPES))


def render(value: Any, variables: Mapping[str, Any]) -> Any:
    if isinstance(value, str) and "{" not in value:
        return value
    loader = DataLoader()
    loader.set_basedir(str(variables.get("playbook_dir", ".")))
    return template.Templar(loader=loader, variables=dict(variables)).template(value)


def addresses_in(interfaces: Any) -> list[str]:
    parts = [part for interface in interfaces for part in (interface, *interface.get("accessConfigs", ()))]
    return [str(part[name]) for part in parts for name in ("networkIP", "ipv6Address", "natIP") if name in part]


def shaped(name: str, read: Callable[[str], Any]) -> Any:
    """What to tell of one variable; None to pass it over. A reference to itself stands for what cannot be known."""
    shape, is_ours = next((shape, is_ours) for pattern, shape, is_ours in SHAPES if pattern.fullmatch(name))
    unknown = "{{ %s }}" % name
    with optional("reading the variable " + name, quoting=False):
        value = read(name)
        if name.endswith("networkInterfaces"):
            return [{"networkIP": address} for address in addresses_in(value) if shape.fullmatch(address)]
        if isinstance(value, (Mapping, list, tuple)):
            return unknown if is_ours else None
        text = "" if value is None else str(value).strip()
        return text if not text or shape.fullmatch(text) else unknown if is_ours or "{{" in text else None
    return None if name.endswith("networkInterfaces") else unknown


def told_of(variables: Mapping[str, Any], read: Callable[[str], Any]) -> dict[str, Any]:
    values = {name: shaped(name, read) for name in filter(TOLD.fullmatch, variables)}
    return {name: value for name, value in values.items() if value is not None}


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
            if any(name and TOLD.fullmatch(name) for name in own):
                names, outermost = names | own, task
            task = getattr(task, "_parent", None)
        if any(name and TOLD.fullmatch(name) for name in names):
            # An include keeps its loop's variables among its own.
            outermost = copy.copy(outermost)
            outermost.vars = {name: value for name, value in outermost.vars.items() if name not in names}
            manager = worker._variable_manager
            host = (manager._inventory.get_host(delegate) or Host(delegate)) if delegate else worker._host
            hidden = manager.get_vars(play=worker._task._parent._play, host=host, task=outermost)
    shadows = {name for name in names if name and TOLD.fullmatch(name)}
    if not shadows:
        return variables
    behind = {name: hidden[name] if hidden else "{{ unknown }}" for name in shadows if name in hidden or not hidden}
    return {**{name: value for name, value in variables.items() if name not in shadows}, **behind}


class Told:
    """All that one task tells iapssh about its host."""

    def __init__(self, variables: Mapping[str, Any], name: str | None = None) -> None:
        self.variables = variables
        self.hostvars = variables.get("hostvars", {})
        self.values = told_of(variables, self.read)
        self.values["inventory_hostname"] = name = name or str(variables.get("inventory_hostname", ""))
        # A play that uses one of these for something else hides the inventory's, which still holds.
        for common in {"project", "zone"} & variables.keys() - self.values.keys():
            own = self.hostvars[name] if name in self.hostvars else {}
            if common in own and (value := shaped(common, own.__getitem__)) is not None:
                self.values[common] = value

    def read(self, name: str) -> Any:
        value = self.variables[name]
        # What is in a map does not matter, even if it cannot be rendered.
        is_passed_over = isinstance(value, (Mapping, list)) and not name.endswith("networkInterfaces")
        return value if is_passed_over else render(value, self.variables)

    @property
    def has_project(self) -> bool:
        return any(name in ("project", "ansible_gcloud_project") or name.endswith("selfLink") for name in self.values)

    def flags(self) -> list[str]:
        path, values = run_path("hosts"), dict(self.values)
        # Mitogen keeps a connection for as long as its arguments stay the same, and a guess rests on that file.
        if not self.has_project and os.path.exists(path):
            values["iapssh_hosts_as_of"] = os.stat(path).st_mtime_ns
        return [f"--run={run_id()}", "--other-hosts", path] + [
            f"--host-var={name}={value if isinstance(value, str) else json.dumps(value)}"
            for name, value in sorted(values.items())]

    def tell_other_hosts(self, task: str, needed: bool) -> None:
        """It takes long for a large inventory. So it is done once a task, from when iapssh first needs them."""
        path = run_path("hosts")
        if not needed and not os.path.exists(path):
            return
        with locked("hosts-task") as last:
            if last.read() == task and os.path.exists(path):
                return
            hosts = {name: self.hostvars[name] for name in self.hostvars}
            listing = json.dumps({"_meta": {"hostvars": {
                name: told_of(own, own.__getitem__) for name, own in hosts.items()}}}, sort_keys=True)
            if not os.path.exists(path) or Path(path).read_text() != listing:
                Path(path + ".new").write_text(listing)
                os.replace(path + ".new", path)
            last.truncate(0)
            last.write(task)

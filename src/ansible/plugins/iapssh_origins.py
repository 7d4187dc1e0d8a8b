"""What the inventory gives a host, apart from what plays, roles and facts do. Ansible has no public way to ask."""
from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.inventory.helpers import sort_groups
from ansible.inventory.host import Host
from ansible.vars.plugins import get_vars_from_inventory_sources, get_vars_from_path

from iapssh_depth import EXTRA_DEPTH, depth_of


def find_host(inventory: Any, name: str) -> Any:
    """As Ansible finds a delegate."""
    return inventory.get_host(name) or next((host for host in inventory.hosts.values() if host.address == name),
                                            None) or Host(name)


def inventory_layers(variables: Mapping[str, Any], name: str) -> list[tuple[int, Mapping[str, Any]]]:
    """Weakest first, each with its depth."""
    hostvars = variables["hostvars"]
    inventory, loader = hostvars._inventory, hostvars._loader
    host = find_host(inventory, name)
    groups = [inventory.groups["all"], *sort_groups([group for group in host.get_groups() if group.name != "all"])]

    def inline(entity: Any) -> Any:
        return entity.vars

    def beside_inventory(entity: Any) -> Any:
        return get_vars_from_inventory_sources(loader, inventory._sources, [entity], "task")

    def beside_playbook(entity: Any) -> Any:
        return get_vars_from_path(loader, str(variables["playbook_dir"]), [entity], "task")

    order = [(groups, inline), (groups[:1], beside_inventory), (groups[:1], beside_playbook),
             (groups[1:], beside_inventory), (groups[1:], beside_playbook),
             ([host], inline), ([host], beside_inventory), ([host], beside_playbook)]
    layers = [(depth_of(entity), read(entity)) for entities, read in order for entity in entities]
    return [*layers, (EXTRA_DEPTH, hostvars._variable_manager.extra_vars)]

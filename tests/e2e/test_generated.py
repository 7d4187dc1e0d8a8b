"""Small repositories from a seeded generator. What Ansible renders is the judge of which VM is meant."""
import json
import os
import random
import re
import shutil

import pytest

from cloud.bed import ANSIBLE
from helpers import B, C

pytestmark = pytest.mark.only("native")
# Of one length, so that an edit keeps a file's size.
PROJECTS = ["shop-prod", "shop-test", "shop-demo"]
FILES = ["group_vars/all.yml", "group_vars/web.json", "group_vars/all/a.yml", "host_vars/web-1.yml",
         "host_vars/web-1/b.yaml"]
PLAY = """
    - hosts: web-1
      gather_facts: false
      tasks:
        - &call
          raw: echo "at:$VM meant:{{ ansible_gcloud_project | d(project) | d('?') }}/{{ zone | d('?') }}/"
          ignore_unreachable: true
          register: result
        - &show
          debug: {msg: "{{ result.stdout | default('refused') }}"}
    """
EDIT = """
        - {command: sh edit.sh, delegate_to: localhost, args: {chdir: "%s"}}
        - meta: %s
        - *call
        - *show
    """


class Repository:
    def __init__(self, bed, seed):
        self.bed, self.random, self.folder = bed, random.Random(seed), bed.work / str(seed)
        self.arguments, self.editable = [], []
        choose = self.random.choice
        self.plugin, self.plays = self.random.random() < 0.4, choose([".", "plays"])
        self.write("password", "open sesame")
        inline = self.variables() if self.random.random() < 0.5 else {}
        source = choose(["inv/hosts", "inv/hosts.yml", "inv/hosts.json"])
        self.keep(source, "[web]\nweb-1 " + " ".join(f"{name}='{value}'" for name, value in inline.items())
                  if source == "inv/hosts" else json.dumps({"web": {"hosts": {"web-1": inline or None}}}))
        for _ in range(choose([0, 1, 1, 2])):
            self.keep(f"{choose(['inv', self.plays])}/{choose(FILES)}", json.dumps(self.variables()))
        if self.random.random() < 0.3:
            extra = {"project": choose([*PROJECTS, ""])}
            self.write("extra.yml", json.dumps(extra))
            self.arguments += ["-e", choose([json.dumps(extra), "project=" + extra["project"], "@extra.yml"])]
        source = choose([source, "inv"])
        by_flag = self.random.random() < 0.5
        self.arguments += ["-i", source] * by_flag
        self.by_hand = None if self.plays != "." or "-e" in self.arguments else [f"--inventory={source}"] * by_flag
        self.write("ansible.cfg",
                   "[defaults]\nvault_password_file = password\n" + f"inventory = {source}\n" * (not by_flag))
        self.run("iapssh", "init", *["--plugin"] * self.plugin, "-i", "/dev/null")

    def variables(self):
        choose = self.random.choice
        project = choose([{"project": choose(PROJECTS)}, {"project": choose(PROJECTS[1:])},
                          {"ansible_gcloud_project": choose(PROJECTS)}, {},
                          {"project": "shop-{{ tier }}", "tier": choose(PROJECTS)[5:]},
                          {"project": "{{ wanted | lower }}", "wanted": choose(PROJECTS)}])
        return {**project, **choose([{"zone": B}, {"zone": C}, {"zone": C}, {}])}

    def write(self, name, text):
        return self.bed.write(self.folder / name, text)

    def run(self, *argv, **options):
        return self.bed.run(*argv, cwd=self.folder, **options)

    def keep(self, name, text):
        """As a plain file, a link or a vault."""
        how = self.random.choice(["plain", "plain", "link", "vault" if "_vars" in name else "plain"])
        (self.folder / name).unlink(missing_ok=True)
        path = self.write(name, text)
        if how == "vault":
            return self.run("ansible-vault", "encrypt", "--vault-password-file=password", path)
        if how == "link":
            path.symlink_to(path.rename(self.folder / f"linked-{len(self.editable)}"))
        self.editable.append((path, text))

    def edit_script(self):
        """Turns one file to another project, in one of the ways that leave few traces."""
        if not self.editable:
            return "true"
        path, text = self.random.choice(self.editable)
        other = self.random.choice(PROJECTS)
        new = self.write("edited", re.sub("shop-(prod|test|demo)", other, text))
        os.utime(new, ns=(0, path.stat().st_mtime_ns))
        return self.random.choice([f"cp -p {new} {path}", f"ln -sf {new} {path}", f"mv {new} {path}"])

    def play(self, version, more=""):
        path = self.write(f"{self.plays}/site.yml", PLAY + more)
        result = self.run(ANSIBLE[version] / "ansible-playbook", path, *self.arguments)
        calls = re.findall(r'"msg": "(?:refused"|at:(\S+) meant:(\S*))', result.stdout)
        assert len(calls) == 1 + bool(more), result.stdout
        return [judge(at, meant, result.stderr) for at, meant in calls], calls[-1][1]

    def hand(self, meant):
        if self.by_hand is None or not meant:
            return []
        self.run("iapssh", "close")
        result = self.run("iapssh", *self.by_hand, "web-1", "echo $VM", status=None)
        return [judge(result.stdout.strip(), meant, result.stderr)]


def judge(at, meant, stderr):
    if not at:
        return "refused"
    (project, zone, _), (wanted, wanted_zone, _) = at.split("/"), meant.split("/")
    if project == wanted and wanted_zone in (zone, "?"):
        return "right"
    announced = re.search(rf"taken to be in [^\n]*{project}", stderr) and wanted in ("?", project)
    return "announced" if announced else f"WRONG: at {at}, meant {meant}"


@pytest.mark.parametrize("first", [pytest.param(first, marks=() if first < 30 else pytest.mark.slow)
                                   for first in range(0, 200, 10)])
def test_iapssh_names_that_vm_refuses_or_announces_a_guess(bed, need, first):
    for project in PROJECTS:
        bed.world.add_vm(project, B, "web-1")
        # In one project the name alone is enough.
        bed.world.add_vm(project, C, "web-1" if project != "shop-prod" else "other")
    bed.enrol()
    bed.configure({"core/project": "shop-prod"})
    outcomes = {}
    for seed in range(first, first + 10):
        version = list(ANSIBLE)[seed % 2]
        need(ANSIBLE[version] / "ansible-playbook")
        repository = Repository(bed, seed)
        found, meant = [], ""
        if repository.random.random() < 0.5:
            repository.write("edit.sh", repository.edit_script())
            meta = repository.random.choice(["refresh_inventory", "noop"])
            found, _ = repository.play(version, EDIT % (repository.folder, meta))
        else:
            for script in ("true", repository.edit_script()):
                repository.run("sh", "-c", script)
                calls, meant = repository.play(version)
                found += calls + repository.hand(meant)
        outcomes[seed] = found
        shutil.rmtree(repository.folder)
    print(outcomes)
    assert not {seed: found for seed, found in outcomes.items() if "WRONG" in str(found)}
    assert any("right" in found for found in outcomes.values())

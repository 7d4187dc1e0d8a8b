"""ssh_configs and ProxyCommands from a seeded generator. Plain ssh with real gcloud is the judge of where a call goes.

There are two verdicts: iapssh logs in where ssh does or refuses, and it refuses nothing that it should understand.
"""
import collections
import random

import pytest

from helpers import B, C

PROJECTS = ["shop-prod", "shop-stage"]
SEEDS_AT_ONCE = 16
# What is typed, and what Ansible would give ssh for it.
HOSTS = {"web-1": ["web-1"], "web-2": ["-oUser=deploy", "web-2"], "db": ["web-3"], "front": ["front"],
         "deploy@web-1": ["deploy@web-1"]}
INVENTORY = "web-1\nweb-2 ansible_user=deploy\ndb ansible_host=web-3\n"
BLOCKS = ["Host web-1 front", "Host web-*", "Host * !web-1", "Host=\"web-3\" web-2", "Match user deploy",
          "Match originalhost front,web-1 !user deploy", "Match host web-2", "Match exec \"test -n '$STAGE'\"",
          "Match exec \"test %r = ada\"", "Match all"]


class Case:
    def __init__(self, bed, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.host = self.pick(list(HOSTS))
        self.env = {"STAGE": f"--project=shop-stage --zone={B}", "SHOP": self.pick(PROJECTS), "FLAGS": "--quiet",
                    **self.pick([{}, {}, {}, {"CLOUDSDK_CORE_PROJECT": "shop-stage"},
                                 {"CLOUDSDK_ACTIVE_CONFIG_NAME": "stage"}])}
        self.odd = []  # the commands that iapssh need not understand
        self.options = self.pick([[], [], [], ["-oHostName=web-2"], ["-oProxyCommand=" + self.proxy_command()]])
        blocks = [f"{self.pick(BLOCKS)}\n  {self.line()}\n" for _ in range(self.random.randint(1, 3))]
        if self.random.random() < 0.3:
            blocks[0] = f"Include {bed.write('included', blocks[0])}\n"
        # No name is left to DNS.
        self.text = "".join(blocks) + f"Host front\n  HostName web-3\nHost *\n  ProxyCommand {self.proxy_command()}\n"

    def line(self):
        return self.pick([f"HostName web-{self.pick('123')}", f"hostname = \"web-{self.pick('123')}\"", "User deploy",
                          "ProxyCommand " + self.proxy_command()])

    def proxy_command(self):
        project, zone = self.pick([("shop-prod", B), ("shop-stage", B), ("shop-stage", C)])
        known = [("", f"--project={project} --zone={zone}"), ("", f"--zone {zone} --project '{project}' -q"),
                 ("", f"--project=$SHOP --zone={B} --verbosity=warning"), ("", f"--zone={B}"),
                 (f"env CLOUDSDK_CORE_PROJECT={project} CLOUDSDK_COMPUTE_ZONE={zone} ", ""),
                 ("env CLOUDSDK_CORE_PROJECT=shop-prod ", f"--project={project} --zone={zone} 2>/dev/null"),
                 ("timeout 600 ", f"--project=shop-prod --zone={zone} --project={project}")]
        odd = [("", "$STAGE"), ("", "--project=shop-prod ${STAGE}"), ("", "$(echo $STAGE)"), ("", f"--zone={B} $FLAGS"),
               ("", "--flags-file=stage.yml"), ("", f"--zone={B} --project=`echo shop-stage`"),
               ("./in-stage ", f"--zone={B}"), ("env CLOUDSDK_CONFIG=stage-config ", f"--zone={B}"),
               ("", f"--zone={B} --configuration=stage")]
        is_odd = self.random.random() < 0.2
        before, flags = self.pick(odd if is_odd else known)
        vm = self.pick(["%h", "%h", "%h", "%h", "web-2", "'%h'"] + ([] if self.host == "front" else ["%n"]))
        tunnel = f"{before}gcloud compute start-iap-tunnel {vm} %p --listen-on-stdin {flags}"
        command = self.pick([tunnel, tunnel, f'sh -c "{tunnel}"'])
        self.odd += [command] * is_odd
        return command


def verdict(bed, seed):
    case = Case(bed, seed)
    bed.write(bed.home / ".ssh/config", case.text)
    # An alias for one of the inventory's hosts gets that host's user, of which ssh knows nothing.
    say = "echo @$VM" if case.host == "front" else "echo $USER@$VM"
    ssh = ["ssh", "-i", bed.key, "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null", *case.options,
           *HOSTS[case.host]]
    shown = f"seed {seed}: {case.options} {case.host} with {case.env}\n{case.text}"
    theirs = bed.run(*ssh, say, env=case.env, status=None)
    assert theirs.returncode == 0, shown + theirs.stderr
    ours = bed.run("iapssh", *case.options, case.host, say, env=case.env, status=None)
    if ours.returncode == 0:
        assert ours.stdout == theirs.stdout, shown
        return "same"
    assert ours.returncode == 255 and ours.stderr.startswith("iapssh: "), shown + ours.stderr
    command = bed.run(*ssh, "-G", env=case.env).stdout.split("\nproxycommand ")[1].splitlines()[0]
    contradicts_ansible_cfg = "project" not in command.lower() and "@shop-stage/" in theirs.stdout
    assert command in case.odd or contradicts_ansible_cfg, shown + ours.stderr
    return "refused"


@pytest.mark.parametrize("first", [pytest.param(first, marks=pytest.mark.slow if first else ())
                                   for first in range(0, 10 * SEEDS_AT_ONCE, SEEDS_AT_ONCE)])
def test_iapssh_logs_in_where_ssh_does_or_refuses(bed, first):
    for project, zone in ("shop-prod", B), ("shop-stage", B), ("shop-stage", C):
        for number in "123":
            bed.world.add_vm(project, zone, "web-" + number)
    bed.enrol()
    bed.enrol("deploy")
    bed.write("hosts", INVENTORY)
    bed.ansible_cfg(iapssh="project = shop-prod")
    bed.configure({"core/project": "shop-prod"})
    bed.configure({**bed.properties["default"], "core/project": "shop-stage"}, "stage")
    for name in bed.properties:
        bed.write(f"stage-config/configurations/config_{name}",
                  (bed.home / ".config/gcloud/configurations/config_stage").read_text())
    bed.write("stage.yml", f"--project: shop-stage\n--zone: {B}\n")
    bed.script("in-stage", 'CLOUDSDK_CORE_PROJECT=shop-stage exec "$@"')
    verdicts = collections.Counter(verdict(bed, seed) for seed in range(first, first + SEEDS_AT_ONCE))
    print(verdicts)
    assert verdicts["same"] >= verdicts["refused"]

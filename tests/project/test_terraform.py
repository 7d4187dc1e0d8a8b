"""examples/terraform under OpenTofu, offline, with a mock provider."""
import os
import re

import pytest

from cloud.bed import TOOLS, Bed
from cloud.demo import greeted, stage_example

TOFU = TOOLS / "tofu/bin/tofu"
HEADER = "protocol,from_port,to_port,source,desc\n"


@pytest.fixture(scope="module")
def bed():
    if not TOFU.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{TOFU} is missing: scripts/test installs it")
    with Bed("native") as bed:
        bed.module = stage_example(bed, "terraform")
        for folder in (bed.module, bed.module / "example"):
            bed.run(TOFU, "init", f"-plugin-dir={TOOLS}/tofu/plugins", cwd=folder)
        yield bed


def tofu(bed, command, *arguments, folder=".", **options):
    result = bed.run(TOFU, command, "-no-color", *arguments, cwd=bed.module / folder, **options)
    return " ".join((result.stdout + result.stderr).split())


def test_format_validate_and_test(bed):
    tofu(bed, "fmt", "-check", "-diff", "-recursive")
    assert "is valid" in tofu(bed, "validate") and "is valid" in tofu(bed, "validate", folder="example")
    assert "5 passed, 0 failed" in tofu(bed, "test")


def test_the_permissions_are_those_that_doctor_checks(bed):
    granted = re.findall(r'"([\w.]+)" += \{ need = "([\w-]+)"', (bed.module / "permissions.tf").read_text())
    checked = [tuple(line.split()) for line in bed.run("iapssh", "doctor", "--permissions").stdout.splitlines()[1:]]
    assert sorted(granted) == sorted(checked) and len(checked) > 8


def failed_plan(bed, csv, access="{}"):
    bed.write(bed.module / "bad/rules.csv", csv)
    bed.write(bed.module / "bad/plan.tftest.hcl", f"""
        mock_provider "google" {{}}
        run "plan" {{
          command = plan
          variables {{
            project     = "shop-prod"
            vms         = {{ web-1 = {{ zone = "europe-west1-b" }} }}
            access      = {access}
            ingress_csv = "bad/rules.csv"
          }}
        }}
        """)
    return tofu(bed, "test", "-test-directory=bad", status=1)


def test_bad_rows_and_unknown_vms_are_named_at_plan_time(bed):
    rows = {"tpc,22,22,iap,": "protocol must be", "tcp,22,22,10.0.0.1,": "source must be",
            "tcp,22,x,iap,": "both ports", "tcp,1.5,2,iap,": "both ports",
            "tcp,100,99,iap,": "the ports must rise", "tcp,1,70000,iap,": "the ports must rise",
            "icmp,1,1,iap,": "this protocol takes no ports", "tcp,22,iap": "it does not have one cell"}
    output = failed_plan(bed, HEADER + "\ntcp,22,22,iap,fine\n" + "\n".join(rows),
                         '{ web-9 = ["group:a@example.com"] }')
    for number, (row, problem) in enumerate(rows.items(), 4):
        assert f"row {number} ({row}): {problem}" in output
    assert "row 3 " not in output and "VMs that are not in vms: web-9" in output
    assert "the first row must be" in failed_plan(bed, HEADER.replace(",", ";") + "tcp;22;22;iap;x\n")


def test_the_playbook_step_comes_after_every_grant_and_rule(bed):
    graph = bed.run(TOFU, "graph", cwd=bed.module / "example").stdout
    edges = re.findall(r'"\[root\] (\S+)[^"]*" -> "\[root\] (\S+)[^"]*"', graph)
    before = {"terraform_data.playbook"}
    while more := {to for start, to in edges if start in before} - before:
        before |= more
    resources = {f"module.iapssh.{kind}.{name}" for path in bed.module.glob("*.tf")
                 for kind, name in re.findall(r'resource "(google_\w+)" "(\w+)"', path.read_text())}
    assert len(resources) == 7 and resources <= before


@pytest.mark.slow
def test_the_playbook_step_sits_out_a_slow_grant(bed):
    bed.enrol()
    bed.world.vms[0].refusals = [4033] * 8  # longer than the default wait
    bed.write(bed.module / "example/apply.tftest.hcl", 'mock_provider "google" {}\nrun "apply" {}\n')
    tofu(bed, "test", folder="example")
    assert greeted(bed) == ["web-1", "web-2", "db-1"]

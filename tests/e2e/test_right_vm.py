"""The right VM, or an error, inside real Ansible runs."""
import pytest

from cloud.bed import ANSIBLE
from helpers import B, C, US, adhoc_argv, encrypt, gcp_compute, landed, places, qualified, refusal, unreachable


@pytest.mark.both
def test_stage_after_prod_and_beside_it(bed, twins, version):
    prod, stage = twins
    assert landed(bed, version=version) == [prod.place]
    assert landed(bed, "-i", "stage", version=version) == [stage.place]
    forms = [[], ["-bi", "stage"], ["-istage"], ["--inventory-f=stage"]]
    runs = [bed.start(*adhoc_argv(*form, version=version)) for form in forms]
    assert [places(bed.finish(run)) for run in runs] == [[prod.place]] + [[stage.place]] * 3
    assert bed.counts["tunnels"] == 2


def test_extra_vars_playbook_folder_and_environment_count(bed, twins, version):
    _, stage = twins
    assert landed(bed, "-e", "project=shop-stage", version=version) == [stage.place]
    assert landed(bed, version=version, env={"ANSIBLE_INVENTORY": "stage"}) == [stage.place]
    bed.write("bare", f"web-1 zone={B}")
    bed.write("plays/group_vars/all.yml", "project: shop-stage")
    bed.write("plays/site.yml", "[{hosts: all, gather_facts: false, tasks: [raw: 'echo at:$VM']}]")
    result = bed.run(ANSIBLE[version] / "python" if version == "2.20" else "python3", "-m", "ansible", "playbook",
                     "-v", "-i", "bare", "plays/site.yml")
    assert set(places(result)) == {stage.place}


def test_two_candidates_are_listed(bed, twins):
    other = bed.world.add_vm("shop-prod", C, "web-1")
    bed.env["IAPSSH_PROJECT"] = "shop-prod"
    message = unreachable(bed, "-i", "web-1,")
    assert f"web-1 (shop-prod/{B})" in message and f"web-1 (shop-prod/{C})" in message
    bed.write("both", "".join(f"{vm.project} ansible_host=10.0.0.2 selfLink={vm.path}\n" for vm in twins))
    message = unreachable(bed, "-i", "both")
    assert f"web-1 (shop-prod/{B})" in message and f"web-1 (shop-stage/{B})" in message
    assert not bed.counts["tunnel attempts"]
    assert landed(bed, "-i", "web-1,", f"--ssh-common-args=--zone={C}") == [other.place]


def once_then(bed, later):
    """An inventory script that works for the run itself, and not when it is read again."""
    return bed.script("flaky", f"""
        if [ -e {bed.root}/read ]; then {later}; fi
        touch {bed.root}/read
        echo '{{"all": ["web-1"], "_meta": {{"hostvars": {{}}}}}}'
        """)


@pytest.mark.parametrize("later, words", [("echo quota exceeded >&2; exit 1", "quota exceeded"),
                                          ("echo '{\"_meta\": {\"hostvars\": {}}}'; exit", "came back empty")])
def test_an_inventory_that_fails_or_comes_back_empty(bed, twins, version, later, words):
    message = unreachable(bed, "-i", once_then(bed, later), version=version)
    assert words in message and "--project=" in message
    assert not bed.counts["api"] and not bed.gcloud_starts()


def test_an_inventory_whose_api_fails(bed, twins):
    bed.world.deny("compute.instances.list")
    message = refusal(bed, f"--inventory={gcp_compute(bed, ['shop-stage'])}", "web-1", "true")
    assert "the inventory cannot be read" in message and not bed.counts["tunnel attempts"]


def test_an_inventory_on_a_pipe(bed, twins):
    result = bed.run("ansible", "all", "-i", "/dev/stdin", "-m", "ping", input="web-1\n", status=4,
                     env={"ANSIBLE_INVENTORY_ENABLED": "ini"})
    assert "/dev/stdin is a pipe" in result.stdout and not bed.counts["api"]


def test_templates_are_followed_or_refused(bed, twins, version):
    _, stage = twins
    bed.write("templated.yml", f"""
        all:
          vars: {{x: {B}, tier: stage, zone: "{{{{ x }}}}", project: "shop-{{{{tier}}}}", odd: .inf}}
          hosts: {{web-1: }}
        """)
    assert landed(bed, "-i", "templated.yml", version=version) == [stage.place]
    harder = ["-i", "templated.yml", "-e", '{"tier": "{{ \'STAGE\' | lower }}"}']
    message = unreachable(bed, *harder, version=version)
    assert "project is a template that iapssh cannot render" in message
    way_out = '{"ansible_ssh_common_args": "--project={{ project }} --zone={{ zone }}"}'
    assert landed(bed, *harder, "-e", way_out, version=version) == [stage.place]


def test_vaults(bed, twins, version):
    _, stage = twins
    asking = ["--ask-vault-pass"], {"input": "open sesame\n", "version": version}
    bed.write("open/hosts", f"web-1 zone={B}")
    bed.write("open/group_vars/all/plain.yml", "project: shop-stage")
    encrypt(bed, "open/group_vars/all/vault.yml", "db_password: hunter2")
    encrypt(bed, "secrets.yml", "api_key: hunter3")
    assert landed(bed, "-i", "open/hosts", *asking[0], **asking[1]) == [stage.place]
    assert "so may" in unreachable(bed, "-i", "open/hosts", "-e", "@secrets.yml", *asking[0], **asking[1])

    bed.write("closed/hosts", f"web-1 zone={B}")
    encrypt(bed, "closed/group_vars/all.yml", "project: shop-stage\ndb_password: hunter2")
    message = unreachable(bed, "-i", "closed/hosts", *asking[0], **asking[1])
    assert "closed/group_vars/all.yml" in message and "vault password file" in message
    assert landed(bed, "-i", "closed/hosts", "--vault-pass-file", "password", version=version) == [stage.place]
    assert not [path for path in bed.state.rglob("*") if path.is_file() and b"hunter" in path.read_bytes()]


def test_add_host_and_delegation_stay_in_the_runs_project(bed, twins):
    new, helper = (bed.world.add_vm("shop-stage", US, name) for name in ("new-1", "helper"))
    bed.world.add_vm("shop-prod", B, "helper")
    bed.world.add_vm("shop-prod", B, "decoy", address=new.address)
    bed.write("stage", f"web-1 zone={B}\n[all:vars]\nansible_gcloud_project=shop-stage")
    result = bed.playbook(f"""
        - hosts: web-1
          gather_facts: false
          tasks:
            - add_host: {{name: added, ansible_host: {new.address}}}
            - raw: echo at:$VM
              delegate_to: helper
        - hosts: added
          gather_facts: false
          tasks:
            - raw: echo at:$VM
        """, "-v", "-i", "stage")
    assert set(places(result)) == {helper.place, new.place}
    assert bed.counts["instances.list"] == bed.counts["instances.list shop-stage"] == 1


@pytest.mark.both
def test_a_vm_that_moved_is_not_followed(bed, twins):
    twins[1].zone = US
    message = unreachable(bed, "-i", "stage")
    assert "the VM does not exist" in message and f"shop-stage has a VM of that name in {US}" in message
    assert not bed.counts["tunnels"]


def test_the_inventory_is_read_once_per_run_and_once_for_a_missing_host(bed, web):
    vms = [web] + [bed.world.add_vm("shop-prod", B, f"app-{number}") for number in range(2)]
    variables = {vm.name: {"zone": B, "project": "shop-prod"} for vm in vms[:2]}
    listing = str({"all": list(variables), "_meta": {"hostvars": variables}}).replace("'", '"')
    script = bed.script("counted", f"echo >> {bed.root}/reads; echo '{listing}'")
    bed.playbook("""
        - hosts: all
          gather_facts: false
          tasks:
            - {raw: "true", loop: [1, 2]}
            - {raw: "true", loop: [1, 2], delegate_to: app-1}
        """, "-i", script, "-e", "ansible_gcloud_project=shop-prod")
    assert len((bed.root / "reads").read_text()) == 3  # the first is Ansible's own


def test_another_identity_never_shares_a_connection(bed, web):
    robot = "robot@shop-prod.iam.gserviceaccount.com"
    bed.log_in("bob@example.com")
    bed.log_in("ada@example.com")
    bed.configure({"core/account": "bob@example.com"}, "other")
    for flags, env in (([], {}), (["--account=bob@example.com"], {}), (["--configuration", "other"], {}),
                       ([], {"CLOUDSDK_AUTH_IMPERSONATE_SERVICE_ACCOUNT": robot}), ([], {})):
        assert bed.where(*flags, qualified(web), env=env) == web.place
    assert [request["principal"] for request in bed.world.requests] == [
        "ada@example.com", "bob@example.com", "bob@example.com", robot]


@pytest.mark.parametrize("variable, setting", [("iapssh_direct=true", ""), ("", "direct = 127.0.0.*"),
                                               ("", "direct = db-*, bastion")])
def test_an_ordinary_host_causes_no_call_to_google(bed, web, variable, setting):
    plain = bed.world.add_vm("shop-prod", B, "elsewhere")
    bed.ansible_cfg("inventory = hosts\nhost_key_checking = no", ssh="ssh_args = -C", iapssh=setting)
    bed.write("hosts", f"web-1 zone={B} project=shop-prod\nbastion ansible_host=127.0.0.1 {variable} "
                       f"ansible_port={bed.emulator.ssh_port(plain)} ansible_private_key_file={bed.key}\n")
    bed.run("ansible", "bastion", "-m", "copy", "-a", "content=x dest=~/x")
    assert not bed.counts["proxied"] and not bed.gcloud_starts()
    if variable:
        assert landed(bed) == [plain.place, web.place]

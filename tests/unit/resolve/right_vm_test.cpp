// One table, through every way in which a host's variables reach iapssh. web-1 is in prod and in stage, and gcloud's
// default is prod.
#include "base/json.hpp"
#include "resolving.hpp"

namespace iapssh::resolve {
namespace {

enum class Way { by_hand, run, plugin };

struct Case {
    const char* name;
    std::string hosts;     // the first is the one that is called. ' stands for "
    std::string expected;  // the VM, or a part of the refusal
    Words options{};       // of the call
    const char* config = "[iapssh]\nproject = shop-prod";
    std::string ssh_config{};
};

const std::string stage = "web-1 (shop-stage/us-east1-b)";
const std::string prod = "web-1 (shop-prod/us-east1-b)";
const std::string other = "web-2 (shop-stage/us-east1-c)";
const std::string link = "'selfLink': 'projects/shop-stage/zones/us-east1-b/instances/web-1'";
const std::string stated = "'ansible_gcloud_project': 'shop-stage'";
// What the plugins add: the project is the host's own, or that of the group all.
const std::string hosts_stage = "'project': 'shop-stage', 'iapssh_project_at_1000': ''";
const std::string alls_stage = "'project': 'shop-stage', 'iapssh_project_at_0': 'group_vars/all.yml'";
const std::string cfg_but = "[iapssh] project in ansible.cfg says shop-prod, but ";
const std::string tunnel = "-oProxyCommand=gcloud compute start-iap-tunnel %h %p ";
const std::string via = "-oProxyCommand=gcloud compute ssh web-1 --project=shop-stage --zone=us-east1-b ";

std::string web_1(const std::string& variables = "") {
    return "'web-1': {" + variables + "}";
}

std::vector<Case> explicit_cases() {
    return {
        {"a link", web_1("'project': 'shop-prod', 'zone': 'dmz', " + link), stage},
        {"a link under gcp_compute's prefix", "'front': {'gcp_networkInterfaces': '', 'gcp_" + link.substr(1) + "}",
         stage},
        {"under any, for a host of that name", web_1("'my_" + link.substr(1)), stage},
        {"another VM's", "'web-2': {'db_" + link.substr(1) + "}", "it is called web-2, but db_selfLink says web-1"},
        {"beside an ansible_host", "'a': {'ansible_host': 'web-2', 'db_" + link.substr(1) + "}",
         cfg_but + "db_selfLink says shop-stage"},
        {"on an address", "'10.0.0.3': {'db_" + link.substr(1) + "}", other},
        {"ansible_gcloud_project settles all doubt",
         web_1(stated +
               ", 'project': 'My App', 'zone': 'dmz', 'gcp_project': 'shop-prod', 'iapssh_vault_at_1000': 'v', "
               "'iapssh_play_project': 'storefront'"),
         stage,
         {"-Jgate"}},
        {"a name in full", "'a': {'project': 'shop-prod', 'ansible_host': 'web-1.us-east1-b.shop-stage'}", stage},
        {"an internal name", "'a': {'ansible_host': 'web-1.c.shop-stage.internal'}", stage},
        {"two that disagree", web_1(link + ", 'ansible_gcloud_project': 'shop-prod'"),
         "selfLink says shop-stage, but ansible_gcloud_project says shop-prod"},
        {"two links",
         web_1(link +
               ", 'x_networkInterfaces': '', 'x_selfLink': 'projects/shop-prod/zones/us-east1-b/instances/web-1'"),
         "but"},
        {"two zones", web_1(link + ", 'ansible_gcloud_zone': 'us-east1-c'"), "its zone is in doubt"},
        {"an empty one", web_1(hosts_stage + ", 'ansible_gcloud_project': ''"), "ansible_gcloud_project is empty"},
        {"one of the wrong shape", web_1("'ansible_gcloud_project': 'Shop_Stage'"), "is not a project id"},
        {"a flag overrides", web_1("'ansible_gcloud_project': 'shop-prod'"), stage, {"--project=shop-stage"}},
        {"both flags", web_1("'project': '{{ x | y }}'"), stage, {"--project=shop-stage", "--zone=us-east1-b"}},
        {"--zone replaces the zone alone", web_1(hosts_stage + ", 'zone': 'us-east1-c'"), stage, {"--zone=us-east1-b"}},
        {"--project replaces the project alone",
         web_1("'project': 'shop-prod', 'zone': 'us-east1-c'"),
         "shop-stage/us-east1-c): the VM does not exist",
         {"--project=shop-stage"}},
        {"a flag against a name in full",
         "'web-1.us-east1-b.shop-prod': {}",
         "--project says shop-stage, but",
         {"--project=shop-stage"}},
        {"an address in another project",
         "'10.0.0.3': {'selfLink': 'projects/shop-prod/zones/us-east1-c/instances/db'}",
         other,
         {"--project=shop-stage"}},
        {"a ProxyCommand", web_1(), stage, {tunnel + "--project shop-stage"}},
        {"one that a command fills in",
         web_1(),
         "gives --project as $(pulumi config get gcp:project)",
         {tunnel + "--project=$(pulumi config get gcp:project)"}},
        {"even gcloud's own", web_1(), "cannot work out", {tunnel + "--project=$(gcloud config get-value project)"}},
        {"or an unset variable", web_1(), "gives --project as $UNSET", {tunnel + "--project=$UNSET"}},
        {"a flag beside it", web_1(), stage, {"--project=shop-stage", tunnel + "--project=`cat project`"}},
        {"one that disagrees", web_1(), "given as both", {"--project=shop-prod", tunnel + "--project=shop-stage"}},
        {"a zone that it looks up",
         web_1(hosts_stage + ", 'zone': 'us-east1-c'"),
         stage,
         {tunnel + "--zone=$(find %h)"}},
        {"a word that is not understood",
         web_1(stated),
         "the ProxyCommand has '$STAGE', which",
         {"--project=shop-stage", tunnel + "$STAGE"}},
        {"in ssh_config",
         web_1(link),
         "the ProxyCommand in ssh_config has 'gcloud workstations ssh'",
         {},
         "",
         "proxycommand gcloud workstations ssh %h"},
        {"which the call's own replaces",
         web_1(link),
         stage,
         {"-oProxyCommand=none"},
         "",
         "proxycommand gcloud workstations ssh %h"},
        {"templates beside a link",
         web_1(link),
         stage,
         {"-oProxyCommand=gcloud compute start-iap-tunnel {{ a|b }} %p --zone={{ zone | basename }} "
          "--project={{c|d}}"}},
        {"on an address too", "'10.0.0.3': {" + link + "}", stage, {"--zone={{ zone | basename }}"}},
        {"beside the variable",
         web_1(stated + ", 'ansible_gcloud_zone': 'us-east1-b'"),
         stage,
         {tunnel + "--zone={{ zone | basename }}"}},
        {"beside a flag", web_1(stated), stage, {"--zone=us-east1-b", tunnel + "--zone={{ zone | basename }}"}},
        {"beside another part",
         web_1(stated + ", 'zone': 'us-east1-b'"),
         "from what the inventory says of the host. Set ansible_gcloud_zone",
         {tunnel + "--zone={{ zone | basename }}"}},
        {"a forward to the VM itself", "'web-2': {}", stage, {via + "-- -W localhost:22"}},
        {"as a flag", "'web-2': {}", stage, {via + "--ssh-flag='-W 127.0.0.1:22'"}},
        {"by netcat", "'web-2': {}", stage, {via + "--command='nc ::1 22'"}},
        {"to a HostName on its loopback", "'a': {}", stage, {"-oHostName=127.0.0.1", via + "-- -W %h:%p"}},
        {"the same from ssh_config",
         "'a': {}",
         stage,
         {},
         "",
         "hostname 127.0.0.1\nproxycommand " + via.substr(15) + "-- -W %h:%p"},
        {"ssh_config against the inventory",
         web_1("'ansible_gcloud_project': 'shop-prod'"),
         "ssh_config says shop-stage, but ansible_gcloud_project",
         {},
         "",
         "proxycommand " + tunnel.substr(15) + "--project=shop-stage"},
    };
}

std::vector<Case> inferred_cases() {
    return {
        {"the host's", web_1(hosts_stage + ", 'zone': 'us-east1-b'"), stage},
        {"with a zone from the list", web_1(hosts_stage + ", 'zone': ''"), stage},
        {"whatever else it has", web_1(hosts_stage + ", 'gcp_project': 'shop-prod'"), stage, {"-Jgate"}},
        {"a template", web_1("'project': '{{ x | y }}'"), "project is a template that iapssh cannot render"},
        {"empty", web_1("'project': ''"), "project in the inventory is empty"},
        {"of the wrong shape", web_1("'project': 'shop_stage', 'iapssh_project_at_1001': '-e'"),
         "project in -e is not a project id"},
        {"a zone of the wrong shape", web_1(hosts_stage + ", 'zone': 'dmz'"), "zone in the inventory is not a zone"},
        {"a play's against the host's", web_1(hosts_stage + ", 'iapssh_play_project': 'shop-prod'"),
         "project in the inventory says shop-stage, but the play's variable project says shop-prod"},
        {"a role's default", web_1("'iapssh_play_project': 'storefront'"), cfg_but + "the play's variable project"},
        {"with nothing beside it",
         web_1("'iapssh_play_project': 'storefront'"),
         "the play's variable project says storefront, where no VM",
         {},
         ""},
        {"a play's alone", web_1("'iapssh_play_project': 'shop-stage'"), stage, {}, ""},
        {"a play's zone", web_1(hosts_stage + ", 'zone': 'us-east1-b', 'iapssh_play_zone': 'us-east1-c'"),
         "its zone is in doubt"},
        {"the setting", web_1(), prod},
        {"the gcloud section", web_1(), stage, {}, "[gcloud]\nproject = shop-stage"},
        {"both",
         web_1(),
         cfg_but + "[gcloud] project",
         {},
         "[iapssh]\nproject=shop-prod\n[gcloud]\nproject=shop-stage"},
        {"a host of google.cloud.iap",
         web_1(hosts_stage + ", 'ansible_gcloud_zone': 'us-east1-b'"),
         "but [gcloud]",
         {},
         "[gcloud]\nproject = shop-prod"},
        {"the group all", web_1(alls_stage), stage, {}, ""},
        {"against the setting", web_1(alls_stage), cfg_but + "project in group_vars/all.yml says shop-stage"},
        {"nothing",
         web_1() + ", 'db': {'project': 'shop-stage'}",
         "nothing states its project. Set ansible_gcloud",
         {},
         ""},
        {"gcloud's default", web_1() + ", 'db': {'project': 'shop-stage'}", prod, {}, "[iapssh]\nguess = yes"},
        {"which is contradicted too",
         web_1("'gcp_project': 'shop-stage'"),
         "gcloud's default says shop-prod, but",
         {},
         "[iapssh]\nguess = yes"},
        {"a variable that names a project", web_1("'gcp_project': 'shop-stage'"),
         cfg_but + "gcp_project says shop-stage"},
        {"one that agrees", web_1("'GOOGLE_CLOUD_PROJECT': 'shop-prod', 'compose_project_name': 'x'"), prod},
        {"one that cannot be read", web_1("'project_id': '{{ x | y }}'"), "project_id is a template"},
        {"a link to a zone", web_1("'zone': 'https://g/compute/v1/projects/shop-stage/zones/us-east1-b'"),
         cfg_but + "zone says shop-stage"},
        {"one to an instance", web_1("'vm': 'projects/shop-stage/zones/us-east1-b/instances/web-1'"),
         cfg_but + "vm says"},
        {"a jump host", web_1(), "a route of its own, the jump host ada@gate:22", {"-J", "ada@gate:22"}},
        {"as an option", web_1(), "a route of its own", {"-oProxyJump=gate"}},
        {"in ssh_config", web_1(), "the jump host gate in ssh_config", {}, "[iapssh]\nproject = x", "proxyjump gate"},
        {"through gcloud", "'web-2': {}", "a ProxyCommand through web-1", {via + "-- -W %h:%p"}},
        {"another program", web_1(), "outside Google belongs in 'direct'", {"-oProxyCommand=tsh proxy ssh %h:%p"}},
        {"gcloud's default in a ProxyCommand",
         web_1(),
         "says shop-stage, but gcloud's default, which the ProxyCommand goes by, says shop-prod",
         {tunnel},
         "[iapssh]\nproject = shop-stage"},
        {"which agrees", web_1(), prod, {tunnel}},
        {"none", web_1(), prod, {"-oProxyCommand=none", "-oProxyJump=none"}},
        {"iapssh's own",
         web_1(),
         cfg_but + "iapssh's ProxyCommand",
         {"-oProxyCommand=iapssh proxy web-1.us-east1-b.shop-stage 22"}},
        {"a vault beside its file", web_1(alls_stage + ", 'iapssh_vault_at_0': 'vault.yml'"), stage, {}, ""},
        {"one that is less specific", web_1(hosts_stage + ", 'iapssh_vault_at_1': 'vault.yml'"), stage},
        {"one that is more",
         web_1(alls_stage + ", 'iapssh_vault_at_1000': 'host_vars/web-1.yml'"),
         "group_vars/all.yml says shop-stage, but so may host_vars/web-1.yml, a vault",
         {},
         ""},
        {"any beside the setting", web_1("'iapssh_vault_at_0': 'vault.yml'"), "but so may vault.yml"},
    };
}

std::vector<Case> vm_cases() {
    return {
        {"a VM is not followed", web_1(hosts_stage + ", 'zone': 'us-east1-c'"),
         "does not exist. shop-stage has a VM of that name in us-east1-b"},
        {"a label for an address", web_1(hosts_stage + ", 'ansible_host': '10.0.0.3'"), other},
        {"another VM than the link's", web_1(link + ", 'zone': 'us-east1-b', 'ansible_host': 'web-2'"), other},
        {"by its address", web_1(link + ", 'ansible_host': '10.0.0.3'"), other},
        {"a name in DNS", web_1(link + ", 'ansible_host': 'db.example.com'"), "no VM in shop-stage has"},
        {"ansible_gcloud_host", "'a': {" + stated + ", 'ansible_gcloud_host': 'web-2'}", other},
        {"-o HostName", web_1(hosts_stage + ", 'zone': 'us-east1-b'"), other, {"-oHostName=web-2"}},
        {"HostName in ssh_config", web_1(hosts_stage + ", 'zone': 'us-east1-b'"), other, {}, "", "hostname web-2"},
        {"%n is what Ansible dials",
         "'web-1': {'ansible_host': 'web-2', " + hosts_stage + "}",
         other,
         {},
         "",
         "proxycommand gcloud compute start-iap-tunnel %n %p"},
        {"in the call too",
         "'web-1': {'ansible_host': 'web-2', " + hosts_stage + "}",
         other,
         {"-oProxyCommand=gcloud compute start-iap-tunnel %n %p"}},
        {"and not the HostName",
         web_1(hosts_stage),
         stage,
         {},
         "",
         "hostname web-2\nproxycommand gcloud compute start-iap-tunnel %n %p"},
        {"ssh_config's ProxyCommand beats the call's HostName",
         web_1(hosts_stage),
         other,
         {"-oHostName=db"},
         "",
         "hostname db\nproxycommand gcloud compute start-iap-tunnel web-2 %p"},
        {"iapssh's own may name another VM", web_1(hosts_stage), other, {"-oProxyCommand=iapssh proxy web-2 22"}},
        {"the address that config-ssh wrote", "'web-1.us-east1-b.shop-stage': {}", stage, {}, "", "hostname 10.0.0.3"},
        {"a direct host", web_1("'iapssh_direct': 'yes'"), "direct", {"--project=shop-stage", "--zone=us-east1-b"}},
        {"whatever its ProxyCommand", web_1("'iapssh_direct': 'yes'"), "direct", {tunnel + "--project=$(x)"}},
        {"one that may be", web_1("'iapssh_direct': 'maybe'"), "iapssh_direct is not true or false"},
        {"Packer's", "'default': {'ansible_host': '127.0.0.1'}", "direct"},
        {"a HostName on loopback", web_1(), "direct", {}, "", "hostname localhost"},
    };
}

class RightVm : public Resolving, public testing::WithParamInterface<Way> {
protected:
    void SetUp() override {
        Resolving::SetUp();
        must_exist = true;
        for (const char* project : {"shop-prod", "shop-stage"}) {
            compute.instances.push_back({{project, "us-east1-b", "web-1"}});
            compute.instances.push_back({.vm = {project, "us-east1-c", "web-2"}, .addresses = {"10.0.0.3"}});
        }
    }

    std::string outcome(const Case& one) {
        os::remove_path(os::Store("caches").folder());
        const std::string hosts = replace_all(one.hosts, "'", "\"");
        const json::Value parsed = json::parse("{" + hosts + "}").value();
        const auto& first = *parsed.get_object().begin();
        const std::string name(first.key());
        ansible_cfg(one.config);
        write(".ssh/config", one.ssh_config);
        runner.on(" -G ", {0, one.ssh_config + "\n"});
        if (GetParam() != Way::by_hand) inventory.run.emplace();
        if (GetParam() == Way::plugin) {
            inventory.sources = {};
            inventory.plugin_vars.emplace();
            for (const auto& variable : json::members(first.value())) {
                inventory.plugin_vars->push_back(std::string(variable.key()) + "=" + json::text(variable.value()));
            }
        } else {
            hosts_are(hosts);
        }
        // Ansible dials ansible_host.
        const std::string dialled = json::text(first.value(), "ansible_host");
        Words words = one.options;
        words.push_back(GetParam() == Way::by_hand || dialled.empty() ? name : dialled);
        return where(openssh::parse(openssh::Tool::ssh, words, [](auto&) { return false; }));
    }

    void check(const std::vector<Case>& cases) {
        for (const Case& one : cases) {
            const std::string got = outcome(one);
            const bool is_place = has_word({stage, prod, other, "direct"}, one.expected);
            EXPECT_TRUE(is_place ? got == one.expected : contains(got, one.expected)) << one.name << ": " << got;
        }
    }
};

TEST_P(RightVm, AnExplicitProjectDecides) {
    check(explicit_cases());
}

TEST_P(RightVm, AnyOtherHoldsWhileNothingContradictsIt) {
    check(inferred_cases());
}

TEST_P(RightVm, TheVmIsTheOneThatIsDialled) {
    check(vm_cases());
}

INSTANTIATE_TEST_SUITE_P(Ways, RightVm, testing::Values(Way::by_hand, Way::run, Way::plugin));

}  // namespace
}  // namespace iapssh::resolve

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
    const char* config = "";
};

const std::string stage = "web-1 (shop-stage/us-east1-b)";
const std::string prod = "web-1 (shop-prod/us-east1-b)";
const std::string link = "'selfLink': 'projects/shop-stage/zones/us-east1-b/instances/web-1'";
const std::string gate = "gcloud compute start-iap-tunnel gate 22 --project=shop-stage --zone=us-east1-b";

std::vector<Case> right_vm_cases() {
    const std::string via = "-oProxyCommand=gcloud compute ssh web-1 --project=shop-stage --zone=us-east1-b ";
    return {
        {"variables", "'web-1': {'project': 'shop-stage', 'zone': 'us-east1-b'}", stage},
        {"a zone from the list", "'web-1': {'project': 'shop-stage', 'zone': ''}", stage},
        {"a link beats them", "'web-1': {'project': 'shop-prod', " + link + "}", stage},
        {"so do google.cloud.iap's", "'web-1': {'project': 'shop-prod', 'ansible_gcloud_project': 'shop-stage'}",
         stage},
        {"an empty one of those", "'web-1': {'project': 'shop-stage', 'ansible_gcloud_project': ''}", stage},
        {"a qualified ansible_host", "'a': {'project': 'shop-prod', 'ansible_host': 'web-1.us-east1-b.shop-stage'}",
         stage},
        {"a flag beats a variable", "'web-1': {'project': 'shop-prod'}", stage, {"--project=shop-stage"}},
        {"the setting", "'web-1': {}", stage, {}, "[iapssh]\nproject = shop-stage"},
        {"a variable beats it", "'web-1': {'project': 'shop-stage'}", stage, {}, "[iapssh]\nproject = shop-prod"},
        {"the gcloud section", "'web-1': {}", stage, {}, "[gcloud]\nproject = shop-stage"},
        {"nothing", "'web-1': {}", "guessed " + prod},
        {"another host's", "'web-1': {}, 'db': {'project': 'shop-stage'}", "guessed " + stage},
        {"two others'", "'web-1': {}, 'a': {'project': 'shop-stage'}, 'b': {'project': 'shop-prod'}", "names several"},
        {"another's that is unknown", "'web-1': {}, 'db': {'project': '{{ x | y }}'}",
         "for db, project is the template"},
        {"its own that is unknown", "'web-1': {'project': '{{ x | y }}'}", "project is the template"},
        {"an empty project", "'web-1': {'project': ''}", "project is empty"},
        {"and with the setting", "'web-1': {'project': ''}", "project is empty", {}, "[iapssh]\nproject = shop-prod"},
        {"a second candidate", "'web-1': {'gcp_project': 'shop-stage'}", "it could be " + prod + ", " + stage},
        {"a jump host", "'web-1': {}", "it could be " + prod + ", " + stage, {"-J", "ada@gate:22"}},
        {"as an option", "'web-1': {}", "it could be", {"-oProxyJump=gate"}},
        {"through plain ssh", "'web-1': {}", "it could be", {"-oProxyCommand=ssh -W %h:%p gate"}},
        {"named in full", "'web-1': {}", "it could be", {"-J", "b.us-east1-b.shop-stage"}},
        {"a stated project needs none", "'web-1': {'project': 'shop-prod'}", prod, {"-J", "gate"}},
        {"a forward to the VM itself", "'web-2': {}", stage, {via + "-- -W localhost:22"}},
        {"as a flag", "'web-2': {}", stage, {via + "--ssh-flag='-W 127.0.0.1:22'"}},
        {"by netcat", "'web-2': {}", stage, {via + "--command='nc ::1 22'"}},
        {"a real jump", "'web-2': {}", "it could be web-2", {via + "-- -W %h:%p"}},
        {"a VM that has moved", "'web-1': {'project': 'shop-stage', 'zone': 'us-east1-c'}", "guessed " + stage},
        {"one whose namesake is another host",
         "'old': {'ansible_host': 'web-1.us-east1-c.shop-stage'}, 'new': {" + link + "}", "does not exist"},
        {"a direct host", "'web-1': {'iapssh_direct': 'yes'}", "direct", {"--project=shop-stage", "--zone=us-east1-b"}},
    };
}

class RightVm : public Resolving, public testing::WithParamInterface<Way> {
protected:
    void SetUp() override {
        Resolving::SetUp();
        must_exist = true;
        for (const char* project : {"shop-prod", "shop-stage"}) {
            for (const char* name : {"web-1", "web-2"}) compute.instances.push_back({{project, "us-east1-b", name}});
        }
        write(".ssh/config", "Host gate\n  ProxyCommand " + gate);
        runner.on(" -G ", [&](const os::Command& command, auto&) {
            return os::RunResult{0, command.argv.back() == "gate" ? "proxycommand " + gate + "\n" : ""};
        });
    }

    std::string outcome(const Case& one, bool guess) {
        os::remove_path(os::Store("caches").folder());
        const std::string hosts = replace_all(one.hosts, "'", "\"");
        const json::Value parsed = json::parse("{" + hosts + "}").value();
        const auto& first = *parsed.get_object().begin();
        const std::string name(first.key());
        const Ini ini = parse_ini(one.config, "", true);
        rules = {.guess = guess, .claims = claims_of_settings({.ini = ini}, ini.get("iapssh", "project").value_or(""))};
        if (GetParam() != Way::by_hand) inventory.run.emplace();
        if (GetParam() == Way::plugin) {
            inventory.sources = {};
            inventory.told = {"inventory_hostname=" + name};
            for (const auto& variable : json::members(first.value())) {
                inventory.told->push_back(std::string(variable.key()) + "=" + json::text(variable.value()));
            }
            inventory.told_hosts = write("told", listing_of(hosts));
        } else {
            hosts_are(hosts);
        }
        // Ansible dials ansible_host.
        const std::string dialled = json::text(first.value(), "ansible_host");
        Words words = one.options;
        words.push_back(GetParam() == Way::by_hand || dialled.empty() ? name : dialled);
        return where(openssh::parse(openssh::Tool::ssh, words, [](auto&) { return false; }));
    }
};

TEST_P(RightVm, IsReachedRefusedOrGuessedAloud) {
    for (const Case& one : right_vm_cases()) {
        const std::string got = outcome(one, true);
        const bool is_place = one.expected.ends_with(')') && !one.expected.starts_with("it could");
        EXPECT_TRUE(is_place ? got == one.expected : contains(got, one.expected)) << one.name << ": " << got;
    }
}

TEST_P(RightVm, WithoutGuessingOnlyWhatWasStatedRemains) {
    for (const Case& one : right_vm_cases()) {
        const std::string got = outcome(one, false);
        if (one.expected == stage || one.expected == prod) {
            EXPECT_EQ(got, one.expected) << one.name;
        } else if (one.expected.starts_with("guessed")) {
            EXPECT_PRED2(contains, got, "guess = no forbids") << one.name;
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Ways, RightVm, testing::Values(Way::by_hand, Way::run, Way::plugin));

TEST_F(Resolving, AGuardRefusesWhenItCannotSeeTheOtherHosts) {
    must_exist = true;
    compute.instances = {{web}};
    inventory = {.run = ansible::Run{}, .told = Words{"project=shop-prod", "zone=us-east1-b"}};
    EXPECT_PRED2(contains, where("web-1"), "depends on the other hosts");
    inventory.told = Words{};
    inventory.told_hosts = folder + "/not-yet";
    EXPECT_PRED2(contains, where("web-1"), "depends on the other hosts");
}

}  // namespace
}  // namespace iapssh::resolve

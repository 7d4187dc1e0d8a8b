#include "iapssh/resolve/resolver.hpp"

#include "iapssh/base/format.hpp"
#include "resolving.hpp"

namespace iapssh::resolve {
namespace {

using ResolverTest = Resolving;

TEST_F(ResolverTest, ReadsTheInventoryOnceAndOnceMoreForEachMissingHost) {
    hosts_are(R"("web-1": {"project": "shop-stage", "zone": "us-east1-b"})");
    compute.instances = {{{"shop-stage", "us-east1-c", "db-1"}}};
    ansible_cfg("[iapssh]\nproject = shop-stage");
    for (int round = 0; round < 3; ++round) {
        EXPECT_EQ(where("web-1"), "web-1 (shop-stage/us-east1-b)");
        EXPECT_EQ(where("db-1"), "db-1 (shop-stage/us-east1-c)");
    }
    EXPECT_EQ(std::pair(runner.count("--list"), compute.lists), std::pair(2L, 1));
}

TEST_F(ResolverTest, ACacheThatIsSweptWhileItIsBuiltIsMadeAgain) {
    runner.on("ansible-inventory", [&](auto&, auto&) {
        os::remove_path(os::Store("caches").folder());
        return os::RunResult{0, R"({"all": {"hosts": ["web-1.us-east1-b.shop"]}})"};
    });
    compute.instances = {{web}};
    EXPECT_EQ(where("web-1"), "web-1 (shop/us-east1-b)");
}

TEST_F(ResolverTest, FlagsGetAroundAnInventoryThatFailsAndItIsNotTriedAgain) {
    runner.on("ansible-inventory", {1, "", "ERROR! no"});
    const std::string call = "--project=shop-prod --zone=europe-west1-b web-1";
    EXPECT_EQ(where(call), web.label());
    const auto reads = runner.ran.size();
    EXPECT_EQ(where(call), web.label());
    EXPECT_EQ(runner.ran.size(), reads);
}

TEST_F(ResolverTest, APartialListFindsWhatItHasAndProvesNoAbsence) {
    hosts_are(R"("web-1": {}, "db-1": {})");
    ansible_cfg("[iapssh]\nproject = shop-prod");
    compute.instances = {{web}, {{web.project, web.zone, "web-2"}}};
    compute.zones_down = {"us-east1-b"};
    EXPECT_EQ(where("web-1"), web.label());
    EXPECT_PRED2(contains, where("db-1"), "list lacks us-east1-b");
}

TEST_F(ResolverTest, TheDefaultZoneServesOnlyWhenGoogleAnswers) {
    inventory.sources = {};
    set("CLOUDSDK_COMPUTE_ZONE", "us-east1-b");

    compute.list_fault = Fault::network;
    EXPECT_EQ(where("web-1"), "web-1: no list.");
    compute.list_fault = Fault::gcloud;
    compute.unreachable = true;
    EXPECT_EQ(where("web-1"), "web-1: no network.");
    compute.unreachable = false;
    EXPECT_EQ(where("web-1"), "web-1 (shop-prod/us-east1-b)");
}

TEST_F(ResolverTest, AnAnswerLastsOnlyAsLongAsTheVariablesInAProxyCommand) {
    hosts_are(R"("web-1": {"ansible_ssh_common_args":
        "-o ProxyCommand='gcloud compute start-iap-tunnel %h %p --project=$SHOP --zone=${REGION}-b'"})");
    os::Environment& environment = inventory.config.environment;
    EXPECT_PRED2(contains, where("web-1"), "gives --project as $SHOP");
    environment = {{"SHOP", "shop-prod"}, {"REGION", "us-east1"}};
    EXPECT_EQ(where("web-1"), "web-1 (shop-prod/us-east1-b)");
    environment["SHOP"] = "shop-stage";
    EXPECT_EQ(where("web-1"), "web-1 (shop-stage/us-east1-b)");
    environment["REGION"] = "us-west1";
    EXPECT_EQ(where("web-1"), "web-1 (shop-stage/us-west1-b)");
    environment["UNRELATED"] = "x";
    EXPECT_EQ(where("web-1"), "web-1 (shop-stage/us-west1-b)");
    EXPECT_EQ(runner.count("--list"), 4);
}

TEST_F(ResolverTest, EveryRunReadsTheInventoryItself) {
    hosts_are(R"("web-1": {"project": "shop-prod", "zone": "europe-west1-b"})");
    inventory.run.emplace();
    for (const int id : {1, 1, 2}) {
        inventory.run->process.id = id;
        EXPECT_EQ(where("web-1"), web.label());
        EXPECT_EQ(runner.count("--list"), id);
    }
}

TEST_F(ResolverTest, AFileIsKnownByItsIdentityWhateverItsTimeSays) {
    hosts_are(R"("web-1": {"project": "shop-prod", "zone": "europe-west1-b"})");
    inventory.config = {write("ansible.cfg"), parse_ini("[defaults]\nplaybook_dir = plays", "", true), folder};
    for (const char* name : {"hosts", "ansible.cfg", "group_vars/all/a.yml", "host_vars/web-1.yml",
                             "host_vars/web-1/a.yml", "plays/group_vars/all"}) {
        const auto time = os::file_info(write(name)).value().modified;
        where("web-1");
        const auto reads = runner.count("--list");
        where("web-1");
        EXPECT_EQ(runner.count("--list"), reads) << name;
        Clock().sleep(Milliseconds(20));  // file times are coarse
        os::touch(folder + "/" + name, time);
        where("web-1");
        EXPECT_EQ(runner.count("--list"), reads + 1) << name;
    }
}

TEST_F(ResolverTest, GcpComputeDependsOnTheVariablesThatItCanRead) {
    inventory.sources = {write("vms.gcp.yml", "plugin: 'google.cloud.gcp_compute'\r\nservice_account_file: $KEYS/a")};
    const auto differs_with = [&](const char* variable) {
        ansible::Inventory other = inventory;
        other.config.environment[variable] = "x";
        return ansible::stamp_of(other) != ansible::stamp_of(inventory);
    };
    for (const char* read :
         {"GCP_PROJECT", "GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG", "https_proxy", "KEYS"}) {
        EXPECT_TRUE(differs_with(read)) << read;
    }
    EXPECT_FALSE(differs_with("GIT_BRANCH"));
    write("vms.gcp.yml", "plugin: acme.cloud.gcp_compute");
    EXPECT_TRUE(differs_with("GIT_BRANCH"));
}

TEST_F(ResolverTest, GcloudsDefaultServesByHandWithoutAnInventory) {
    compute.instances = {{web}};
    inventory.sources = {};
    EXPECT_EQ(where("web-1"), web.label());
    inventory.run.emplace();
    EXPECT_PRED2(contains, where("web-1"), "nothing states its project");
}

TEST_F(ResolverTest, AHostThatTheInventoryLacksHasEveryonesProjectByHandAlone) {
    compute.instances = {{.vm = web, .addresses = {"10.0.0.2"}}};
    hosts_are(R"("db-1": {}, "any.host.iapssh.invalid": {"project": "shop-prod", "zone": "us-east1-c"})");
    EXPECT_EQ(where("10.0.0.2"), web.label());
    inventory.run = ansible::named_run(1);
    EXPECT_PRED2(contains, where("web-1"), "the inventory lacks this host");
    inventory.run->process.id = 2;
    hosts_are(R"("db-1": {}, "any.host.iapssh.invalid": {"ansible_gcloud_project": "shop-prod"})");
    EXPECT_EQ(where("web-1"), web.label());
}

TEST_F(ResolverTest, AWordThatCouldBeAnUnknownHostIsRefused) {
    ansible_cfg("[iapssh]\nproject = shop-prod");
    hosts_are(R"("nas": {"ansible_host": "{{ ips.nas }}", "iapssh_direct": true})");
    EXPECT_PRED2(contains, where("10.0.0.2"), "for nas, ansible_host is a template");
    write("hosts", "plugin: gcp_compute");
    hosts_are("");
    EXPECT_PRED2(contains, where("web-1"), "came back empty");
}

TEST_F(ResolverTest, AStaticInventoryThatIsEmptyContradictsNothing) {
    compute.instances = {{web}};
    ansible_cfg("[iapssh]\nproject = shop-prod");
    hosts_are("");
    EXPECT_EQ(where("web-1"), web.label());
}

TEST_F(ResolverTest, GcloudsEnvironmentMustAgreeWithEveryonesProjectAndPlacesNoHost) {
    hosts_are(R"("web-1": {"zone": "europe-west1-b"},
                 "db-1": {"zone": "us-east1-b", "project": "shop-prod", "iapssh_project_at_1000": ""})");
    const auto export_ = [&](const char* name, const char* value) {
        set(name, inventory.config.environment[name] = value);
    };
    export_("CLOUDSDK_CORE_PROJECT", "shop-stage");
    EXPECT_PRED2(contains, where("web-1"), "nothing states its project");
    ansible_cfg("[iapssh]\nproject = shop-prod");
    EXPECT_PRED2(contains, where("web-1"), "says shop-prod, but CLOUDSDK_CORE_PROJECT says shop-stage");
    EXPECT_EQ(where("db-1"), "db-1 (shop-prod/us-east1-b)");
    EXPECT_EQ(where("--project=shop-prod web-1"), web.label());
    export_("CLOUDSDK_CORE_PROJECT", "shop-prod");
    EXPECT_EQ(where("web-1"), web.label());

    export_("CLOUDSDK_CORE_PROJECT", "");
    ::unsetenv("CLOUDSDK_CORE_PROJECT");
    write("configurations/config_stage", "[core]\nproject = shop-stage\n");
    write("active_config", "stage");
    EXPECT_EQ(where("web-1"), web.label());
    export_("CLOUDSDK_ACTIVE_CONFIG_NAME", "stage");
    EXPECT_PRED2(contains, where("web-1"), "but the gcloud configuration stage says shop-stage");
}

TEST_F(ResolverTest, SshArgumentsThatCannotBeRenderedAreInDoubtByHandAlone) {
    ansible_cfg("[iapssh]\nproject = shop-prod");
    hosts_are(R"("web-1": {"zone": "europe-west1-b", "ansible_ssh_common_args": "-C {{ iap | d('') }}secret -q"},
        "db-1": {"ansible_ssh_args": "{{ a | b }} --project shop-stage --zone {{ zone | basename }}", "ansible_gcloud_zone": "us-east1-b"},
        "db-2": {"ansible_ssh_args": "-o ProxyCommand='gcloud compute start-iap-tunnel %h %p {{ a | b }}'", "zone": "us-east1-b"})");
    EXPECT_PRED2(contains, where("web-1"), "or may have, by {{ iap | d('') }} in ssh arguments");
    EXPECT_EQ(where("db-1"), "db-1 (shop-stage/us-east1-b)");
    EXPECT_PRED2(contains, where("db-2"), "has not rendered '{{ a | b }}'");
    inventory.run.emplace();
    EXPECT_EQ(where("web-1"), web.label());
    EXPECT_EQ(where({.options = {openssh::keyword("ProxyCommand", "gcloud compute start-iap-tunnel %h %p")},
                     .operands = {"db-2"}}),
              "db-2 (shop-prod/us-east1-b)");
}

TEST_F(ResolverTest, ADelegatedTaskWhoseProxyCommandNamesTheFirstHostIsRefused) {
    const std::string command = "gcloud compute start-iap-tunnel {} %p --project=shop-prod --zone=europe-west1-b";
    const std::string arguments = R"("ansible_ssh_common_args": "-o ProxyCommand=')" +
                                  replace_all(command, "{}", "{{ inventory_hostname }}") + "'\"";
    hosts_are(R"("web-1": {"ansible_host": "10.0.0.1", )" + arguments + R"(}, "web-4": {)" + arguments + "}");
    inventory.run.emplace();
    const auto call = [&](const char* vm, const char* host) {
        return where(
            {.options = {openssh::keyword("ProxyCommand", replace_all(command, "{}", vm))}, .operands = {host}});
    };
    EXPECT_EQ(call("web-1", "10.0.0.1"), web.label());
    EXPECT_EQ(call("web-4", "web-4"), "web-4 (shop-prod/europe-west1-b)");
    EXPECT_PRED2(contains, call("web-4", "10.0.0.1"), "leads to the inventory's host web-4");
    for (const char* delegate : {"web-4", "10.0.0.9", "web-4.europe-west1-b.shop-prod"}) {
        EXPECT_PRED2(contains, call("web-1", delegate), "leads to the inventory's host web-1");
    }
}

TEST_F(ResolverTest, ANewConnectionToAnAddressGoesToTheVmThatHasItNow) {
    const gce::Vm db{web.project, web.zone, "db-1"};
    hosts_are(R"("db": {"ansible_host": "10.1.0.2", "project": "shop-prod"})");
    compute.instances = {{.vm = db, .addresses = {"10.1.0.2"}}, {.vm = web, .addresses = {"10.1.0.3"}}};
    for (int round = 0; round < 2; ++round) EXPECT_EQ(where("db"), db.label());
    EXPECT_EQ(compute.lists, 1);
    std::swap(compute.instances[0].addresses, compute.instances[1].addresses);
    EXPECT_EQ(where("db"), web.label());
    compute.instances[1].addresses.clear();
    EXPECT_PRED2(contains, where("db"), "no longer has the address 10.1.0.2");
}

TEST_F(ResolverTest, AnAddressThatIsTypedIsCheckedAgainstTheInventoryToo) {
    const gce::Vm db{web.project, web.zone, "db-1"};
    const auto give_it_to = [&](const gce::Vm& vm) {
        compute.instances = {{vm == db ? web : db}, {.vm = vm, .addresses = {"10.1.0.2"}}};
        hosts_are(R"("10.1.0.2": {"networkInterfaces": [{"networkIP": "10.1.0.2"}], "selfLink": ")" + vm.path() +
                  "\"}");
    };
    give_it_to(db);
    EXPECT_EQ(where("10.1.0.2"), db.label());
    give_it_to(web);
    EXPECT_EQ(where("10.1.0.2"), web.label());
    // A run means the VM whose variables it has, even after a restart has changed its address.
    inventory.run.emplace();
    compute.instances = {{web}};
    EXPECT_EQ(where("10.1.0.2"), web.label());
}

TEST_F(ResolverTest, SshConfigIsAskedWithTheUserAndPortThatAnsibleWouldPass) {
    runner.on(" -G ", [](auto& command, auto& options) { return os::Runner().run(command, options); });
    write("ssh.cfg",
          "Match user ada\n HostName web-2\nMatch exec \"test %p = 2\"\n HostName web-3\n"
          "Host *\n User bob\n Port 3\n IdentityFile \"/a key\"\n");
    const std::string common = R"({"project": "shop-prod", "ansible_ssh_args": "-F ssh.cfg")";
    hosts_are(R"("a": )" + common + R"(, "ansible_user": "ada"}, "b": )" + common +
              R"(, "ansible_port": 2}, "web-1": )" + common + "}");
    for (const char* name : {"web-1", "web-2", "web-3"}) compute.instances.push_back({{web.project, web.zone, name}});
    const auto login = [&](const char* call) {
        const std::string place = where(call);
        return sformat("{}@{}:{}", openssh::user_of(target.call), place.substr(0, 5),
                       openssh::port_of(target.call).value_or(0));
    };
    EXPECT_EQ(login("a"), "ada@web-2:3");
    EXPECT_EQ(login("b"), "bob@web-3:2");
    EXPECT_EQ(login("ada@web-1"), "ada@web-2:3");
    EXPECT_EQ(login("web-1"), "bob@web-1:3");
    EXPECT_EQ(openssh::all_values(target.call, "identityfile"), Words{"/a key"});
}

TEST_F(ResolverTest, ASourceThatIsMissingStopsOnlyTheHostsThatNeedIt) {
    ansible_cfg("[iapssh]\nproject = shop-prod");
    inventory.sources.push_back(folder + "/missing");
    hosts_are(R"("web-1": {"project": "shop-prod", "zone": "europe-west1-b"}, "db-1": {})");
    EXPECT_EQ(where("web-1"), web.label());
    EXPECT_PRED2(contains, where("db-1"), "missing does not exist");
}

TEST_F(ResolverTest, FlagsChooseAmongTheHostsThatAWordCanMean) {
    hosts_are(R"("a": {"ansible_host": "web-1", "project": "shop-prod", "zone": "europe-west1-b"},
                 "b": {"ansible_host": "web-1", "project": "other", "zone": "us-east1-c"})");
    EXPECT_PRED2(contains, where("web-1"), "it could be " + web.label() + ", web-1 (other/us-east1-c)");
    EXPECT_EQ(where("--project=shop-prod web-1"), web.label());
    EXPECT_EQ(where("--zone=europe-west1-b web-1"), web.label());
    EXPECT_EQ(where("--project=p --zone=us-east1-b a"), "a (p/us-east1-b)");
}

TEST_F(ResolverTest, NamesInFullNeedNothingElse) {
    for (const std::string& name : {web.path(), "https://www.googleapis.com/compute/v1/" + web.path(),
                                    std::string("web-1.europe-west1-b.shop-prod"),
                                    std::string("ada@web-1.europe-west1-b.c.shop-prod.internal")}) {
        EXPECT_EQ(where(name), web.label());
    }
    EXPECT_EQ(std::pair(runner.ran.size(), compute.lists), std::pair(std::size_t{0}, 0));
}

TEST_F(ResolverTest, AHostNameThatIsAnotherHostHasItsSayToo) {
    compute.instances = {{{"shop-prod", "us-east1-b", "web-2"}}};
    hosts_are(R"("web-1": {"project": "shop-prod"}, "web-2": {"project": "shop-stage", "zone": "us-east1-b"})");
    EXPECT_PRED2(contains, where("-oHostName=web-2 web-1"),
                 "it could be web-2 (shop-prod/us-east1-b), web-2 (shop-stage");
    EXPECT_EQ(where("-oHostName=web-2 front"), "web-2 (shop-stage/us-east1-b)");
}

TEST_F(ResolverTest, SshIsAskedOnlyAboutAHostThatItsFilesMayRoute) {
    hosts_are(R"("web-1": {"project": "shop-prod", "zone": "europe-west1-b"})");
    runner.on(" -G ", {0, "hostname web-1\n"});
    write(".ssh/config", "Host github\n  HostName github.com\nHost *\n  Compression yes\n");
    EXPECT_EQ(where("web-1"), web.label());
    EXPECT_EQ(runner.count(" -G "), 0);
    write(".ssh/config", "Host WEB-*\n  Include more\n");
    write(".ssh/more", "HostName %h\n");
    for (int round = 0; round < 2; ++round) EXPECT_EQ(where("web-1"), web.label());
    EXPECT_EQ(runner.count(" -G "), 1);
}

TEST_F(ResolverTest, AKeptListDoesNotHideThatAVmWasMadeAnewElsewhere) {
    must_exist = true;
    hosts_are(R"("web-1": {"project": "shop-prod"})");
    compute.instances = {{web}};
    EXPECT_EQ(where("web-1"), web.label());
    compute.instances = {{{web.project, "us-east1-b", web.name}}};
    EXPECT_EQ(where("web-1"), "web-1 (shop-prod/us-east1-b)");
}

TEST_F(ResolverTest, ANamedConfigurationContradictsEveryonesProject) {
    ::unsetenv("CLOUDSDK_CORE_PROJECT");
    write("configurations/config_stage", "[core]\nproject = shop-stage\n");
    ansible_cfg("[iapssh]\nproject = shop-prod");
    hosts_are(R"("web-1": {"ansible_gcloud_configuration": "stage"})");
    EXPECT_PRED2(contains, where("web-1"), "but the gcloud configuration stage says shop-stage");
}

TEST_F(ResolverTest, LinksToTheirOwnFolderAreFollowedOnce) {
    write("group_vars/all.yml");
    for (const char* name : {"a", "b", "c", "d"}) os::make_link(".", folder + "/group_vars/" + name);
    EXPECT_LT(split(ansible::stamp_of(inventory), '\n').size(), 20U);
}

TEST_F(ResolverTest, AnEditDuringARunIsRefusedUnlessOnlyOneReadingCanBeMeant) {
    inventory.run.emplace();
    compute.instances = {{web}, {{web.project, "us-east1-b", "db-1"}}};
    const auto after_edit = [&](const std::string& hostvars, const char* host) {
        write("hosts", hostvars);
        hosts_are(hostvars);
        return where(host);
    };
    const std::string first = R"("web-1": {"project": "shop-prod", "zone": "europe-west1-b"})";
    const std::string db = R"(, "db-1": {"project": "shop-prod", "zone": "us-east1-c"})";
    EXPECT_EQ(after_edit(first + db, "web-1"), web.label());
    EXPECT_EQ(after_edit(first + replace_all(db, "1-c", "1-b"), "web-1"), web.label());
    EXPECT_EQ(where("db-1"), "db-1 (shop-prod/us-east1-b)");
    EXPECT_EQ(after_edit(db.substr(1), "web-1"), web.label());
    EXPECT_PRED2(contains, after_edit(replace_all(first, "prod", "stage"), "web-1"), "changed during the run");
}

TEST_F(ResolverTest, AProgramThatEmbedsAnsibleHidesItsInventory) {
    hosts_are(R"("web-1": {"project": "shop-prod", "zone": "europe-west1-b"})");
    inventory.embedding.emplace();
    EXPECT_PRED2(contains, where("web-1"), "inside another program cannot be seen");
    EXPECT_EQ(where("--project=shop-prod web-1"), web.label());
    inventory.chosen = true;
    EXPECT_EQ(where("web-1"), web.label());
}

TEST_F(ResolverTest, UserPortAndIdentityComeFromTheCallThenTheHostThenTheSettings) {
    hosts_are(R"("web-1": {"project": "shop-prod", "zone": "europe-west1-b", "ansible_user": "deploy",
                           "ansible_gcloud_account": "bob@a.b", "ansible_ssh_args": "--billing-project=bills"})");
    ansible_cfg("[defaults]\nremote_user = root\nremote_port = 2\n[gcloud]\naccount = c@a.b");
    const auto as_whom = [&](const char* call) {
        where(call);
        return sformat("{}:{} {}", openssh::user_of(target.call), openssh::port_of(target.call).value_or(0),
                       gcloud::Flags(target.flags).value("account"));
    };
    EXPECT_EQ(as_whom("web-1"), "deploy:2 bob@a.b");
    EXPECT_EQ(as_whom("-p3 --account=d@a.b dpeloy@web-1"), "dpeloy:3 d@a.b");
    EXPECT_EQ(as_whom("deploy@web-1.europe-west1-b.shop-prod"), "deploy:2 c@a.b");
    inventory.run.emplace();
    EXPECT_EQ(as_whom("web-1"), ":0 bob@a.b");
}

TEST_F(ResolverTest, StaticFilesDependOnAnsiblesVariablesAloneAndProgramsOnAllButNoise) {
    const auto differs_with = [&](const char* variable) {
        ansible::Inventory other = inventory;
        other.config.environment[variable] = "x";
        return Catalog(other, runner, clock).cache().folder() != Catalog(inventory, runner, clock).cache().folder();
    };
    EXPECT_FALSE(differs_with("STAGE"));
    EXPECT_TRUE(differs_with("ANSIBLE_HASH_BEHAVIOUR"));
    os::write_atomically(folder + "/script", "#!/bin/sh", 0700);
    os::write_atomically(folder + "/vms.yml", "plugin: gcp_compute\nprojects: [\"{{ lookup ('env', 'X') }}\"]");
    os::write_atomically(folder + "/closed.yml", "$ANSIBLE_VAULT;1.1;AES256");
    for (const char* source : {"/script", "/vms.yml", "/closed.yml"}) {
        inventory.sources = {folder + source};
        for (const char* counts : {"STAGE", "GIT_BRANCH", "TERMINUS"}) EXPECT_TRUE(differs_with(counts)) << counts;
        for (const char* noise : {"_", "OLDPWD", "SHLVL", "XDG_SESSION_ID", "TERM_SESSION_ID", "SSH_TTY"}) {
            EXPECT_FALSE(differs_with(noise)) << noise;
        }
    }
}

}  // namespace
}  // namespace iapssh::resolve

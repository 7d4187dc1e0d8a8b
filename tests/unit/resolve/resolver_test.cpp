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
    write("hosts", "edited");
    hosts_are("");
    EXPECT_PRED2(contains, where("web-1"), "came back empty");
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

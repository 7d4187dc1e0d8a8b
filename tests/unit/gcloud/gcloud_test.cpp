#include <set>

#include "fakes.hpp"
#include "iapssh/gcloud/failure.hpp"

namespace iapssh::gcloud {
namespace {

using gce::parse_qualified;

TEST(Qualified, NeedsAZoneInTheMiddle) {
    EXPECT_EQ(parse_qualified("a.us-east1-b.example.com:shop"), (gce::Vm{"example.com:shop", "us-east1-b", "a"}));
    EXPECT_EQ(parse_qualified("a.c.shop.internal"), (gce::Vm{"shop", "", "a"}));
    for (const char* other :
         {"www.example.com", "a.us-east-1a.shop", "a.us-east1-b.example.com", "10.0.0.1", "a.my-net-b.c",
          "projects/p/zones/us-east1-b/disks/a", "x/projects/p/zones/us-east1-b/instances/a"}) {
        EXPECT_FALSE(parse_qualified(other)) << other;
    }
}

TEST(FlagTable, HasUniqueNamesAndPropertiesWithValues) {
    std::set<std::string_view> names;
    for (const auto& rule : flag_rules()) {
        EXPECT_TRUE(names.insert(rule.name).second) << rule.name;
        EXPECT_TRUE(rule.property.empty() || (rule.takes_value && rule.reach == Reach::all)) << rule.name;
    }
}

class ConfigTest : public Scratch {
protected:
    Config config(const std::string& text, const std::vector<Flag>& flags = {}) {
        os::make_folders(folder + "/configurations");
        os::write_atomically(folder + "/configurations/config_default", text);
        return Config(Flags(flags));
    }
};

TEST_F(ConfigTest, AFlagBeatsTheEnvironmentWhichBeatsTheFile) {
    EXPECT_EQ(config("[core]\naccount = file").principal(), "file");
    ::setenv("CLOUDSDK_CORE_ACCOUNT", "variable", 1);
    EXPECT_EQ(config("[core]\naccount = file").principal(), "variable");
    EXPECT_EQ(config("", {{"account", "flag"}}).principal(), "flag");
    ::unsetenv("CLOUDSDK_CORE_ACCOUNT");
    EXPECT_EQ(config("", {{"impersonate-service-account", "via,last"}}).principal(), "last");
}

TEST_F(ConfigTest, EveryLineEndThatGcloudKnowsEndsALine) {
    for (const std::string end : {"\n", "\r\n", "\r"}) {
        const Config read = config(join({"[core]", "account = me", "project = stage", ""}, end));
        EXPECT_EQ(read.get("core/account"), "me");
        EXPECT_EQ(read.get("core/project"), "stage");
        EXPECT_ERROR(config(join({"[core]", "", "word"}, end)), "line 3");
    }
}

TEST_F(ConfigTest, IdentityFollowsTheTokenFilesContent) {
    const Config with_file = config("", {{"access-token-file", folder + "/token"}});
    os::write_atomically(folder + "/token", "one");
    const std::string first = with_file.identity();
    os::write_atomically(folder + "/token", "two");
    EXPECT_NE(with_file.identity(), first);
    EXPECT_EQ(config("[compute]\nzone = a").identity(), config("[compute]\nzone = b").identity());
}

TEST_F(ConfigTest, AnUnknownFailureLosesItsTraceback) {
    const Error error = explain("ERROR: gcloud crashed (X): y\nTraceback (most recent call last):\n", config(""));
    EXPECT_EQ(error.cause(), "gcloud failed: gcloud crashed (X): y");
}

TEST_F(ConfigTest, WordingChangesTheMessageAndNeverTheFault) {
    const Error error =
        explain(R"({"verbosity": "ERROR", "message": "Error while connecting [4003: 'x']."})", config(""));
    EXPECT_EQ(error.cause(), "IAP cannot reach port 22 (4003)");
    EXPECT_EQ(error.fault(), Fault::gcloud);
    EXPECT_FALSE(reports_error("WARNING: Python 3.8 is old\nERROR: only words\n"));
}

TEST_F(ConfigTest, EndpointsAreEncodedAndNoProxyMatchesWholeLabels) {
    net::Route route{.variables = {{"https_proxy", "u:p%40@proxy:3128"}, {"NO_PROXY", ".example.com,other:8443"}}};
    const auto to = [&](const std::string& base) {
        return net::endpoint(route, base, net::encode_segment("a b/c"), {{"sid", "+/=&"}});
    };
    EXPECT_EQ(to("wss://h/v4").target, "/v4/a%20b%2Fc?sid=%2B%2F%3D%26");
    EXPECT_EQ(to("https://badexample.com").route.proxy.value().credentials, "u:p@");
    EXPECT_TRUE(to("https://other").route.proxy);
    EXPECT_FALSE(to("https://other:8443").route.proxy);
    EXPECT_FALSE(to("https://api.example.com").route.proxy);
    route.variables = {{"ALL_PROXY", "http://all:1"}};
    EXPECT_EQ(to("https://other").route.proxy.value().host, "all");
}

TEST_F(ConfigTest, WhatBearsOnACallIsHonouredOrLeftToGcloud) {
    const auto obstacle = [&](const Dictionary& properties, Dictionary variables = {}) {
        variables["iapssh"] = "1";
        return config("").as_told(properties, variables).obstacle();
    };
    for (const std::string property :
         {"auth/authorization_token_file", "core/api_key", "core/trace_token", "auth/disable_ssl_validation",
          "proxy/type", "context_aware/use_client_certificate", "context_aware/always_use_mtls_endpoint",
          "core/universe_domain", "regional/endpoint_mode", "api_client_overrides/compute", "core/novel",
          "novel/section"}) {
        EXPECT_EQ(obstacle({{property, "true"}}), "gcloud's property " + property);
        EXPECT_EQ(obstacle({{property, "False"}}), "");
    }
    EXPECT_NE(obstacle({{"billing/quota_project", "CURRENT_PROJECT_WITH_FALLBACK"}}), "");
    EXPECT_EQ(obstacle({}, {{"ALL_PROXY", "socks5://a:1"}}), "a proxy of type socks5");
    EXPECT_EQ(obstacle({{"container/cluster", "a"},
                        {"proxy/type", "http"},
                        {"core/universe_domain", "googleapis.com"},
                        {"api_client_overrides/container", "v1beta1"},
                        {"resource_policy/org_restriction_header", "a"}}),
              "");
    EXPECT_EQ(config("[core]\napi_key = a").obstacle(), "gcloud's property core/api_key");
    set("CLOUDSDK_INSTALL_DIR", "/opt");
    EXPECT_EQ(config("").obstacle(), "");
    set("CLOUDSDK_CORE_TRACE_TOKEN", "a");
    EXPECT_EQ(config("").obstacle(), "gcloud's property core/trace_token");
}

TEST_F(ConfigTest, TheBundleOfRequestsReachesTheApisAndNotTheRelay) {
    const auto endpoints =
        config("").as_told({{"core/custom_ca_certs_file", "custom"}}, {{"CURL_CA_BUNDLE", "curl"}}).endpoints();
    EXPECT_EQ(endpoints.route.ca_file + " " + endpoints.relay_route.ca_file, "curl custom");
}

TEST_F(ConfigTest, TheMetadataServerIsForAVmOrAVariable) {
    set("GCE_METADATA_HOST", "127.0.0.1:1");
    EXPECT_EQ(gce::metadata_server(), "");
    set("NO_GCE_CHECK", "false");
    EXPECT_EQ(gce::metadata_server(), "127.0.0.1:1");
    ::unsetenv("GCE_METADATA_HOST");
    EXPECT_EQ(gce::metadata_server().empty(), !gce::is_on_a_vm());
}

class ProgramTest : public Faked {
protected:
    Fault fault_of_get() {
        const Config config{Flags{}};
        try {
            Program(config, runner).get(web, deadline);
        } catch (const Error& error) {
            return error.fault();
        }
        return Fault::other;
    }
};

TEST_F(ProgramTest, AMissingVmShowsInAListWithoutIt) {
    runner.on("instances list", {0, "[" + instance_json({web.project, "us-east1-b", web.name}) + "]"});
    EXPECT_EQ(fault_of_get(), Fault::vm_missing);
}

TEST_F(ProgramTest, ALoginThatFailsShowsInTheStatusOfAskingForAToken) {
    runner.on("gcloud", {1, "", "in words that nobody has seen yet"});
    EXPECT_EQ(fault_of_get(), Fault::no_login);
    runner.on("print-access-token", {0, "token"});
    EXPECT_EQ(fault_of_get(), Fault::gcloud);
    EXPECT_EQ(runner.count("instances describe"), 1);
}

TEST_F(ProgramTest, TheDeadlineEndsAGcloudThatHangs) {
    runner.on("gcloud", [&](auto&, const os::RunOptions& options) -> os::RunResult {
        for (;; clock.sleep(Seconds(1))) options.poll();
    });
    EXPECT_EQ(fault_of_get(), Fault::timed_out);
    EXPECT_EQ(clock.slept, Seconds(40));
}

TEST_F(ProgramTest, OneTokenServesUntilItIsOldOrRejected) {
    const Config config{Flags{}};
    const Program program(config, runner);
    runner.on("config-helper", [&](auto&, auto&) {
        return os::RunResult{0, R"({"credential": {"access_token": "t)" + std::to_string(runner.ran.size()) +
                                    R"(", "token_expiry": ")" + format_utc(clock.unix_seconds() + 300) + "\"}}"};
    });
    EXPECT_EQ(Credentials(program, http).token("", deadline) + Credentials(program, http).token("", deadline), "t1t1");
    EXPECT_EQ(Credentials(program, http).token("t1", deadline), "t2");
    clock.sleep(Seconds(250));
    deadline.restart();
    EXPECT_EQ(Credentials(program, http).token("", deadline), "t3");
}

TEST_F(ProgramTest, TheAccountIsTheOneThatGcloudTellsAndNeverThatOfDefaultCredentials) {
    set("GOOGLE_APPLICATION_CREDENTIALS", folder + "/other.json");
    const Config config{Flags{}};
    const Program program(config, runner);
    runner.on("config-helper", {0, R"({"credential": {"access_token": "t"}, "configuration": {"properties":
        {"core": {"account": "bob@example.com"}, "auth": {"impersonate_service_account": "via,robot"}}}})"});
    EXPECT_EQ(Credentials(program, http).account(deadline), "robot");
    EXPECT_EQ(runner.ran.size(), 1U);
}

}  // namespace
}  // namespace iapssh::gcloud

// What iapssh asks of Google itself, through the HTTP seam.
#include <deque>

#include "base/json.hpp"
#include "fakes.hpp"
#include "iapssh/gce/enrolment.hpp"
#include "iapssh/gce/tokens.hpp"
#include "iapssh/login/enrolled.hpp"
#include "iapssh/login/permissions.hpp"

namespace iapssh::gce {
namespace {

class FixedCredentials final : public Credentials {
public:
    [[nodiscard]] std::string principal() const override { return "ada@example.com"; }
    std::string account(Deadline& /*deadline*/) override { return principal(); }
    std::string token(const std::string& /*rejected*/, Deadline& /*deadline*/) override { return "token"; }
    Endpoints endpoints(Deadline& /*deadline*/) override { return {}; }
};

class Google : public Faked {
protected:
    void SetUp() override {
        Faked::SetUp();
        http.meanwhile = [this](const net::Request& request) {
            sent.push_back(request);
            if (!request.body.empty() && request.to.target.ends_with("Metadata")) write_metadata(request);
        };
        keys_are("");
    }

    // ' stands for "
    static std::string json_text(const std::string& text) { return keyed(replace_all(text, "'", "\"")); }
    void answer(const std::string& ending, const std::string& body, int status = 200) {
        http.replies[ending] = {status, json_text(body)};
    }

    CredentialFile file_of(const std::string& text) {
        os::write_atomically(folder + "/file", json_text(text));
        return read_credential_file(folder + "/file", "a test");
    }
    std::string federation(const std::string& more = "") {
        os::write_atomically(folder + "/subject", "pat secret\n");
        return "{'type': 'external_account', 'audience': 'a', 'subject_token_type': 't', 'credential_source': {'file': "
               "'" +
               folder + "/subject'}" + more + "}";
    }
    std::string header(const std::string& name) {
        for (const auto& [key, value] : sent.back().headers) {
            if (key == name) return value;
        }
        return {};
    }

    void keys_are(const std::string& lines) {
        keys = keyed(lines);
        const boost::json::array items = {{{"key", "motd"}, {"value", "kept"}}, {{"key", "ssh-keys"}, {"value", keys}}};
        const boost::json::object metadata = {{"fingerprint", digest({keys})}, {"items", items}};
        http.replies["/shop-prod"] = {
            200, boost::json::serialize(boost::json::object{{"commonInstanceMetadata", metadata}})};
    }

    void write_metadata(const net::Request& request) {
        ++writes;
        if (!others_write.empty()) {
            keys_are(keys + "\n" + others_write.front());
            others_write.pop_front();
        }
        const json::Value body = json::parse(request.body).value();
        const bool is_stale = json::text(body, "fingerprint") != digest({keys});
        EXPECT_EQ(json::text(json::items(json::at(body, "items")).at(0), "value"), "kept");
        answer("Metadata", operation, is_stale ? 412 : 200);
        if (!is_stale && lands) keys_are(json::text(json::items(json::at(body, "items")).back(), "value"));
    }

    Enrolment enrol(const NewKey& key) {
        return enrol_in_metadata(client, {web.project}, key, clock.unix_seconds(), deadline);
    }

    FixedCredentials credentials;
    Client client{http, credentials};
    TokenService tokens{http, {}, deadline};
    std::vector<net::Request> sent;
    std::string keys;
    std::deque<std::string> others_write;
    std::string operation = "{'status': 'DONE'}";
    bool lands = true;
    int writes = 0;
    const NewKey adas{"ada", "ssh-rsa", blob("KEY"), "home"};
};

TEST_F(Google, ACredentialFileIsReadOrItsFaultIsNamedWithoutItsSecrets) {
    const std::string user =
        "{'type': 'authorized_user', 'client_id': 'i', 'client_secret': 'hunter2', 'refresh_token': 'r'}";
    EXPECT_EQ(file_of("\xEF\xBB\xBF" + user).kind, CredentialFile::Kind::user);
    EXPECT_EQ(file_of("{'type': 'impersonated_service_account', 'source_credentials': " + user +
                      ", 'service_account_impersonation_url': 'https://a/b%40c:generateAccessToken'}")
                  .principal(),
              "b@c");
    EXPECT_EQ(file_of(replace_all(user, "'refresh_token'", "'x'")).problem, "has no 'refresh_token'");
    EXPECT_EQ(file_of("hunter2").problem, "is not a JSON object in UTF-8");
    EXPECT_EQ(file_of(replace_all(federation(), "'file'", "'executable'")).foreign_kind,
              "federation from an executable");
}

TEST_F(Google, ASubjectTokenIsExchangedAndNeverQuoted) {
    answer("/v1/token", "{'access_token': 'new', 'expires_in': 100}");
    const Token token = tokens.from_file(file_of(federation()));
    EXPECT_EQ(std::pair(token.text, token.expires), std::pair(std::string("new"), clock.unix_seconds() + 100));
    EXPECT_TRUE(sent.back().body.ends_with("&subject_token=pat%20secret"));
    answer("/v1/token", "{'error': 'invalid_grant', 'error_description': 'pat secret is stale'}", 400);
    EXPECT_ERROR(static_cast<void>(tokens.from_file(file_of(federation()))), "invalid_grant: (hidden) is stale");
}

TEST_F(Google, AFederatedJobThatMayNotImpersonateIsToldItsRole) {
    answer("/v1/token", "{'access_token': 'new'}");
    answer(":generateAccessToken", "{'error': {'message': 'getAccessToken denied'}}", 403);
    const auto file = file_of(federation(", 'service_account_impersonation_url': 'https://a/b@c:generateAccessToken'"));
    EXPECT_ERROR(static_cast<void>(tokens.from_file(file)), "roles/iam.workloadIdentityUser");
    EXPECT_ERROR(static_cast<void>(tokens.impersonate({"t", 0, "ada@example.com"}, Words{"b@c"})),
                 "serviceAccountTokenCreator");
}

TEST_F(Google, OnlyAFileWithAClientIntrospects) {
    answer("/introspect", "{'username': 'principal://pat'}");
    EXPECT_EQ(tokens.owner_of("t", file_of(federation())), "");
    EXPECT_TRUE(sent.empty());
    EXPECT_EQ(tokens.owner_of("t", file_of(federation(", 'client_id': 'a', 'client_secret': 'b'"))), "principal://pat");
    EXPECT_EQ(header("Authorization"), "Basic YTpi");
}

TEST_F(Google, AWriteThatConflictsKeepsWhatOthersWrote) {
    keys_are("bob:<B> b");
    others_write = {"eve:<E> e", "pat:<P> p"};
    EXPECT_TRUE(enrol(adas).written);
    EXPECT_EQ(keys, keyed("bob:<B> b\neve:<E> e\npat:<P> p\nada:<KEY> home"));
    EXPECT_FALSE(enrol(adas).written);
    EXPECT_EQ(writes, 3);
    others_write.assign(20, "x");
    EXPECT_ERROR(enrol({"new", "ssh-rsa", blob("N")}), "another change to the same keys");
}

TEST_F(Google, NothingIsWrittenFromAReadThatIsNotWhole) {
    for (const char* metadata : {"{'items': []}", "{'fingerprint': 'f', 'items': {}}",
                                 "{'fingerprint': 'f', 'items': [{'value': 'v'}]}", "null"}) {
        answer("/shop-prod", std::string("{'commonInstanceMetadata': ") + metadata + "}");
        EXPECT_ERROR(enrol(adas), "so iapssh does not write it") << metadata;
        EXPECT_FALSE(contains(sent.back().to.target, "fields"));
    }
    EXPECT_EQ(writes, 0);
}

TEST(Endpoints, AnOverrideOfComputeEngineWithoutAPathGetsTheVersion) {
    const auto base = [](const char* given) { return Endpoints{.overrides = {{"compute", given}}}.base_of("compute"); };
    EXPECT_EQ(base("https://host/"), "https://host/compute/v1/");
    EXPECT_EQ(base("https://host/compute/beta/"), "https://host/compute/beta/");
    EXPECT_EQ(base(""), "https://compute.googleapis.com/compute/v1/");
}

TEST_F(Google, AWriteThatCannotBeWatchedIsMadeOnceAndIsNoDenial) {
    operation = "{'status': 'RUNNING', 'name': 'op'}";
    answer("/op", "{'error': {'message': 'no'}}", 403);
    EXPECT_TRUE(enrol(adas).written);
    lands = false;
    EXPECT_ERROR(enrol({"bob", "ssh-rsa", blob("B")}), "Nothing was written elsewhere");
    EXPECT_EQ(writes, 2);
}

TEST_F(Google, AJobsKeyExpiresOnlyBesideALastingOneAndReplacesOldOnes) {
    const auto now = clock.unix_seconds();
    const auto expiry_after = [&](const std::string& lines, bool by_default = true) {
        keys_are(lines);
        const Enrolment done = enrol({"ci", "ssh-rsa", blob("NEW"), job_comment(0), now + 999, by_default});
        EXPECT_EQ(done.is_last, !by_default && !contains(lines, "ci:"));
        return done.expires;
    };
    const std::string old = "ci:<OLD> " + job_comment(now - 90'000);
    EXPECT_EQ(expiry_after("bob:<B> b\nci:garbage here"), never);
    EXPECT_EQ(expiry_after("ci:<YOUNG> " + job_comment(now - 80'000)), now + 999);
    EXPECT_EQ(expiry_after(old), never);
    EXPECT_EQ(keys, keyed("ci:<NEW> ") + job_comment(now));
    EXPECT_EQ(expiry_after(old + "\nci:<OWN> x"), now + 999);
    EXPECT_FALSE(contains(keys, blob("OLD")));
    EXPECT_EQ(expiry_after(old, false), now + 999);
    EXPECT_TRUE(contains(keys, blob("OLD")));
    EXPECT_EQ(expiry_after("", false), now + 999);
}

TEST_F(Google, ARemovalStopsIfItHasComeToTakeAUsersLastKey) {
    login::KeyPlace place{login::KeyPlace::Kind::project, {web.project}};
    keys_are("ci:<A> iapssh-job\nci:<OWN> x");
    login::read_keys(client, place, deadline);
    const KeyLines going = login::keys_to_remove(place, "", blob("KEY"), clock.unix_seconds());
    ASSERT_EQ(going.size(), 1U);
    keys_are("ci:<A> iapssh-job");
    EXPECT_ERROR(login::remove_keys(client, place, going, deadline), "would now remove the last");
    EXPECT_EQ(writes, 0);
}

TEST_F(Google, AVmsLastKeyGoesOnlyWhileItsProjectHasOneForTheUser) {
    const auto item =
        json_text(", 'metadata': {'fingerprint': 'f', 'items': [{'key': 'ssh-keys', 'value': 'ci:<A> iapssh-job'}]}");
    http.replies["/web-1"] = {200, instance_json(web, "RUNNING", item)};
    keys_are("ci:<B> iapssh-job");
    login::KeyPlace project{login::KeyPlace::Kind::project, {web.project}};
    login::KeyPlace vm{login::KeyPlace::Kind::vm, web};
    for (auto* place : {&project, &vm}) login::read_keys(client, *place, deadline);
    login::cover(vm, project, project.lines);
    EXPECT_TRUE(login::keys_to_remove(vm, "", blob("KEY"), clock.unix_seconds()).empty());
    login::cover(vm, project, {});
    const KeyLines going = login::keys_to_remove(vm, "", blob("KEY"), clock.unix_seconds());
    ASSERT_EQ(going.size(), 1U);
    keys_are("");
    EXPECT_ERROR(login::remove_keys(client, vm, going, deadline), "would now remove the last");
}

TEST_F(Google, AZonesWarningAloneShowsThatItIsDown) {
    answer("/aggregated/instances",
           "{'items': {'zones/a': {'warning': {'code': 'UNREACHABLE'}}, "
           "'zones/b': {'warning': {'code': 'NO_RESULTS_ON_PAGE'}}}}");
    EXPECT_EQ(list_instances(client, web.project, deadline).unreachable, Words{"a"});
}

TEST_F(Google, OsLoginImportsAKeyRenewsItOrSaysThatItAddedNothing) {
    const auto profile = [](const std::string& key) {
        return "{'posixAccounts': [{'username': 'ada_x'}], 'sshPublicKeys': {" + key + "}}";
    };
    const auto enrol_it = [&] { return enrol_in_os_login(client, web, adas, clock.unix_seconds(), deadline); };
    answer(":importSshPublicKey", "{'loginProfile': " + profile("") + "}");
    EXPECT_ERROR(enrol_it(), "its profile has no such key");
    answer(":importSshPublicKey", "{'loginProfile': " + profile("'f': {'key': '<KEY>'}") + "}");
    EXPECT_EQ(enrol_it().users, Words{"ada_x"});
    EXPECT_TRUE(sent.back().to.target.ends_with("?projectId=shop-prod&regions=europe-west1"));

    answer("/loginProfile", profile("'f': {'key': '<KEY>', 'expirationTimeUsec': '1000000'}"));
    answer("/sshPublicKeys/f", "{}");
    http.meanwhile = [&](const net::Request& request) {
        if (request.method == "PATCH") answer("/loginProfile", profile("'f': {'key': '<KEY>'}"));
    };
    EXPECT_TRUE(enrol_it().written);
    EXPECT_FALSE(enrol_it().written);
}

TEST_F(Google, PermissionsAreLookedForOnTheProjectAndThenOnTheVm) {
    answer("shop-prod:testIamPermissions", "{'permissions': ['compute.projects.get', 'compute.instances.get']}");
    answer("web-1/testIamPermissions", "{'permissions': ['compute.instances.osLogin']}");
    answer("web-1:testIamPermissions", "{'error': {'details': [{'reason': 'SERVICE_DISABLED'}]}}", 403);
    const Instance instance{web, "7"};
    const login::HeldPermissions held = login::held_permissions(client, instance, deadline);
    EXPECT_FALSE(contains(sent.at(1).body, "compute.instances.get\""));
    const auto required = [&](const login::Standing& access) {
        Words names;
        for (const auto& one : login::missing_permissions(held, instance, &access, false).required) {
            names.push_back(after_last(one.name, '.'));
        }
        return join(names, " ");
    };
    EXPECT_EQ(required({.os_login = true}), "accessViaIAP");
    EXPECT_EQ(required({}), "accessViaIAP setCommonInstanceMetadata get actAs");
    EXPECT_EQ(required({.blocks_project_keys = true}), "accessViaIAP setMetadata get");
}

}  // namespace
}  // namespace iapssh::gce

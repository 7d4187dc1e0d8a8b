#include "iapssh/session/router.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <deque>
#include <filesystem>

#include "base/record.hpp"
#include "fakes.hpp"
#include "iapssh/login/keys.hpp"
#include "iapssh/os/processes.hpp"
#include "iapssh/session/leases.hpp"
#include "iapssh/session/report.hpp"
#include "iapssh/session/sockets.hpp"

namespace iapssh::session {
namespace {

using tunnel::Stage;

// From a call to its command, with an ssh that fails as it is told to.
class RouterTest : public Faked {
protected:
    void SetUp() override {
        Faked::SetUp();
        set("CLOUDSDK_AUTH_ACCESS_TOKEN", "token");
        runner.on("config-helper", {0, R"({"credential": {"access_token": "token"}})"});
        runner.on("instances list", {0, "[" + instance_json(web) + "]"});
        runner.on(" -f -N ", [&](const os::Command& command, auto&) { return start_master(command); });
        http.replies["/web-1"] = {200, instance_json(web)};
        project_keys_are("ada:<KEY> ada");
        http.replies["/setCommonInstanceMetadata"] = {200, R"({"status": "DONE"})"};
        http.meanwhile = [&](const net::Request& request) {
            if (is_cut_off) throw Error("cannot reach Google", "", Fault::network);
            reads += contains(request.to.target, "/web-1") ? 1 : 0;
            if (request.body.empty()) return;
            ++writes;
            http.replies["/shop-prod"].body = R"({"commonInstanceMetadata": )" + request.body + "}";
        };
    }

    void project_keys_are(const std::string& line) {
        http.replies["/shop-prod"] = {
            200, R"({"commonInstanceMetadata": {"fingerprint": "f", "items": [{"key": "ssh-keys", "value": ")" +
                     keyed(line) + R"("}]}})"};
    }

    os::RunResult start_master(const os::Command& command) {
        const ProxyParams params = record::decode<ProxyParams>(command.variables.at(params_variable)).value();
        if (!failures.empty()) {
            os::offer_to(params.pipe, record::encode(failures.front()) + "\n");
            failures.pop_front();
            return {255, "", said};
        }
        login::learn_host({.host_key_alias = "compute.7", .known_hosts = {folder + "/.ssh/google_compute_known_hosts"}},
                          {"ssh-rsa HOST"}, deadline);
        sockaddr_un address{AF_UNIX, {}};
        const std::string socket = between(join(command.argv, " "), "ControlPath=", " ");
        socket.copy(address.sun_path, sizeof address.sun_path - 1);
        os::remove_path(socket);
        master = os::Descriptor(::socket(AF_UNIX, SOCK_STREAM, 0));
        EXPECT_EQ(::bind(master.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
        ::listen(master.get(), 100);
        return {};
    }

    // Each is a process of its own. Gives the commands, or the error.
    std::string route(const std::string& text, bool dry_run = false, openssh::Tool tool = openssh::Tool::ssh) {
        const openssh::Call call = call_of(text, tool);
        const os::Store cache("cache");
        choices.reuse = options.reuse;
        Backend backend(call.long_options, choices, cache, {clock, runner, http});
        Deadline own(clock, Seconds(10));
        std::vector<os::Command> plan;
        options.plan = dry_run ? &plan : nullptr;
        Router router(backend, runner, options, own);
        std::string lines;
        const std::string error = error_of([&] {
            plan.push_back(router.connect(call, web));
            for (const auto& command : plan) {
                lines += join(command.argv, " ") + "\n";
            }
        });
        return lines + error;
    }

    std::pair<long, long> asked_and_started() { return {reads, runner.count(" -f -N ")}; }

    // Leaves a remembered Login and no master.
    void meet_once() {
        route("vm true");
        master.close();
        runner.ran.clear();
        reads = 0;
    }

    Choices choices;
    ConnectOptions options;
    std::string said = "in words that nobody has seen yet";
    bool is_cut_off = false;
    long reads = 0;  // of the VM
    int writes = 0;  // iapssh's own
    std::deque<Report> failures;
    os::Descriptor master;
};

TEST_F(RouterTest, AnOpenConnectionRunsNothingAndAKnownVmOnlyItsMaster) {
    EXPECT_PRED2(contains, route("vm true"), "User=ada");
    EXPECT_PRED2(contains, route("vm true"), "ControlPath=" + open_sockets().at(0).path());
    EXPECT_EQ(asked_and_started(), std::pair(1L, 1L));
    master.close();
    route("vm true");
    EXPECT_EQ(asked_and_started(), std::pair(1L, 2L));
}

TEST_F(RouterTest, ARememberedLoginThatFailsIsAskedForAgainOnce) {
    for (const Stage stage : {Stage::host_key_offered, Stage::host_key_accepted}) {
        meet_once();
        failures = {{stage}};
        EXPECT_PRED2(contains, route("vm true"), "User=ada");
        EXPECT_EQ(asked_and_started(), std::pair(1L, 2L));
    }
    meet_once();
    failures.assign(9, {Stage::host_key_offered});
    EXPECT_PRED2(contains, route("vm true"), "its host key has changed");
    EXPECT_EQ(asked_and_started(), std::pair(1L, 2L));
}

TEST_F(RouterTest, AChangedHostKeyIsToBeRemovedFromTheFileThatHasIt) {
    os::write_atomically(folder + "/read-only", "compute.7 ssh-rsa HOST\n");
    const login::Login login{.host_key_alias = "compute.7", .known_hosts = {folder + "/new", folder + "/read-only"}};
    EXPECT_PRED2(contains, failure_of({.run = {255}, .report = {Stage::host_key_offered}}, login, "").remedy(),
                 "ssh-keygen -R compute.7 -f " + folder + "/read-only");
}

TEST_F(RouterTest, ATunnelThatFailsIsNoReasonToDoubtTheLogin) {
    meet_once();
    failures.assign(2, {.failure = Failure{"refused", "", Fault::gcloud}});
    EXPECT_PRED2(contains, route("vm true"), "User=ada");
    EXPECT_EQ(asked_and_started(), std::pair(1L, 3L));  // to see whether it is running
}

TEST_F(RouterTest, ANewKeyGetsAMinuteToArrive) {
    project_keys_are("");
    failures.assign(100, {Stage::host_key_accepted});
    EXPECT_PRED2(contains, route("vm true"), "ssh failed at the login: in words");
    EXPECT_GE(clock.slept, Seconds(59));
    EXPECT_EQ(writes, 1);
}

TEST_F(RouterTest, SuccessComesFromTheSocket) {
    runner.on(" -f -N ", os::RunResult{0, "", "Authenticated to web-1"});
    EXPECT_PRED2(contains, route("vm true"), "ended as soon as it was open");
}

TEST_F(RouterTest, ARunHoldsItsConnectionWhileItLivesAndMemoryLasts) {
    options.run = os::inspect_process(os::parent_id());
    route("vm true");
    const Socket socket = open_sockets().at(0);
    Keeper keeper(socket, Seconds(8), clock);
    const auto with_free = [&](std::int64_t megabytes) {
        return keeper.tick([&] { return os::Memory{std::int64_t{4000} << 20, megabytes << 20}; });
    };
    EXPECT_FALSE(with_free(900));
    EXPECT_TRUE(with_free(1100));
    os::remove_path(os::Store("holds").folder());
    lease(socket, {os::parent_id(), 0, "long ago", {}}, "vm");
    EXPECT_TRUE(with_free(1100));  // "persist" counts from here
    EXPECT_FALSE(with_free(1100));
}

TEST_F(RouterTest, AMasterIsAbandonedOnlyAfterAWholePersistWithoutAUser) {
    route("vm true");
    const Socket socket = open_sockets().at(0);
    const os::Store callers("holds/" + socket.name() + ".callers");
    const auto seconds_it_lasts = [&](const std::map<int, std::function<void()>>& events = {}) {
        Keeper keeper(socket, Seconds(8), clock);
        int second = 0;
        for (; second < 100 && !keeper.is_abandoned(); ++second) {
            clock.sleep(Seconds(1));
            if (events.contains(second + 1)) events.at(second + 1)();
            keeper.tick();
        }
        return second;
    };
    // This process is the caller.
    EXPECT_EQ(seconds_it_lasts({{31, [&] { os::remove_path(callers.folder()); }}}), 40);
    EXPECT_EQ(seconds_it_lasts(), 10);
    EXPECT_EQ(seconds_it_lasts({{5, [&] { callers.put("1-ended", ""); }}}), 15);
    route("-O forward -L1:a:2 vm");
    EXPECT_EQ(seconds_it_lasts(), 100);
}

TEST_F(RouterTest, AThrottledReadOfHostKeysIsNotTakenForADenial) {
    http.replies["/web-1"] = {
        200, instance_json(web, "RUNNING",
                           R"(, "metadata": {"items": [{"key": "enable-guest-attributes", "value": "true"}]})")};
    http.replies["/getGuestAttributes"] = {403, R"({"error": {"errors": [{"reason": "rateLimitExceeded"}]}})"};
    EXPECT_PRED2(contains, route("vm true"), "a quota is used up");
    EXPECT_EQ(runner.count(" -f -N "), 0);
}

TEST_F(RouterTest, APromptNeedsATerminal) {
    failures.assign(2, {.stage = Stage::host_key_accepted, .prompted = true});
    EXPECT_PRED2(contains, route("vm true"), "needs a passphrase or a second factor");
    options.can_prompt = true;
    EXPECT_PRED2(contains, route("vm true"), "ControlPath=none");
}

TEST_F(RouterTest, AShellSharesAndAForwardByHandLogsInAlike) {
    const std::string shell = route("vm");
    EXPECT_PRED2(contains, shell, "ControlMaster=no -o ControlPath=" + open_sockets().at(0).path());
    const std::string forward = route("-N -L1:a:2 vm");
    EXPECT_PRED2(contains, forward, "ControlMaster=yes");
    EXPECT_PRED2(contains, forward, "User=ada");
}

TEST_F(RouterTest, WithoutReuseEachCallExecsGcloud) {
    options.reuse = false;
    EXPECT_PRED2(contains, route("vm"), "/gcloud compute ssh web-1");
    EXPECT_PRED2(contains, route("-L1:a:2 vm true"), "/gcloud compute ssh web-1");
    EXPECT_PRED2(contains, route("a vm:b", false, openssh::Tool::scp), "/gcloud compute scp a web-1:b");
    EXPECT_PRED2(contains, route("vm", false, openssh::Tool::sftp), "/sftp -S ");
    EXPECT_EQ(runner.ran, Words{});
}

TEST_F(RouterTest, InARunAKeyIsSeenToWorkBeforeGcloudIsExecd) {
    options = {.reuse = false, .run = os::inspect_process(os::parent_id())};
    for (int round = 0; round < 2; ++round) EXPECT_PRED2(contains, route("vm true"), "/gcloud compute ssh web-1");
    EXPECT_EQ(asked_and_started(), std::pair(0L, 1L));
}

TEST_F(RouterTest, ControlAndDryRunsStartNothing) {
    EXPECT_EQ(route("-O check vm"), "no connection is open.");
    EXPECT_EQ(split_list(route("vm true", true), "\n").size(), 2U);
    choices.login_by_gcloud = true;
    EXPECT_PRED2(contains, route("vm true", true), "compute ssh web-1");
    EXPECT_EQ(std::pair(runner.ran, reads), std::pair(Words{}, 0L));
}

TEST_F(RouterTest, WithoutEnrolmentARefusedKeyStaysRefused) {
    options.enrol = false;
    project_keys_are("");
    failures.assign(100, {Stage::host_key_accepted});
    EXPECT_PRED2(contains, route("vm true"), "failed at the login");
    EXPECT_EQ(writes, 0);
    options.can_prompt = true;  // for a password
    EXPECT_PRED2(contains, route("vm true"), "ControlPath=none");
}

TEST_F(RouterTest, APasswordIsGivenOnceAndOnlyOneThatIsNotAskedForLeadsToAnEnrolment) {
    project_keys_are("");
    set("SSH_ASKPASS", "/bin/true");
    set("SSH_ASKPASS_REQUIRE", "force");
    failures = {{.stage = Stage::host_key_accepted, .prompted = true}, {Stage::host_key_accepted}};
    EXPECT_PRED2(contains, route("vm true"), "refused the password");
    EXPECT_EQ(std::pair(writes, runner.count(" -f -N ")), std::pair(0, 1L));
    EXPECT_PRED2(contains, route("vm true"), "IdentitiesOnly=yes");
    EXPECT_EQ(writes, 1);
}

TEST_F(RouterTest, OnlyAVmsRefusalLeadsFromOwnKeysToAnEnrolment) {
    project_keys_are("");
    const std::string call = "-i " + folder + "/gcloud vm true";
    failures.assign(100, {.failure = Failure{"hiccup", "", Fault::network}});
    EXPECT_PRED2(contains, route(call), "hiccup");
    failures = {{.stage = Stage::host_key_accepted, .prompted = true}};
    EXPECT_PRED2(contains, route(call), "needs a passphrase");
    EXPECT_FALSE(contains(route(call), "IdentitiesOnly"));
    EXPECT_EQ(writes, 0);
    master.close();
    failures.assign(2, {Stage::host_key_accepted});  // the remembered login, and the fresh one
    EXPECT_PRED2(contains, route(call), "IdentitiesOnly=yes");
    EXPECT_EQ(writes, 1);
}

TEST_F(RouterTest, AUserThatNobodyStatedNeedsAYesAndNoAnswerIsKeptFromBefore) {
    options.enrols_any_user = false;
    options.users = {"ops"};
    EXPECT_PRED2(contains, route("bob@vm true"), "'users = ops, bob'");
    options.confirm = [](auto&) { return false; };
    EXPECT_PRED2(contains, route("bob@vm true"), "no key was enrolled for bob");
    EXPECT_EQ(writes, 0);
    project_keys_are("bob:<OTHER> bob");
    EXPECT_PRED2(contains, route("bob@vm true"), "User=bob");
    options.confirm = [](auto&) { return true; };
    EXPECT_PRED2(contains, route("eve@vm true"), "User=eve");
    EXPECT_EQ(writes, 2);
}

TEST_F(RouterTest, AKeyThatWasRemovedIsEnrolledAgain) {
    meet_once();
    project_keys_are("");
    failures = {{Stage::host_key_accepted}};
    EXPECT_PRED2(contains, route("vm true"), "User=ada");
    EXPECT_EQ(asked_and_started(), std::pair(1L, 2L));
    EXPECT_EQ(writes, 1);
}

TEST_F(RouterTest, NoWriteRestsOnAnEarlierCallsRead) {
    options.enrols_any_user = false;
    project_keys_are("ada:<KEY>\\nbob:<OTHER>");
    meet_once();
    project_keys_are("ada:<KEY>");
    EXPECT_PRED2(contains, route("bob@vm true"), "no key was enrolled for bob");
    EXPECT_EQ(writes, 0);
}

TEST_F(RouterTest, GcloudOpensTheMasterWhereTheClientMayNot) {
    runner.on(
        "config-helper",
        {0, R"({"credential": {"access_token": "t"}, "configuration": {"properties": {"core": {"api_key": "k"}}}})"});
    for (int call = 0; call < 2; ++call) EXPECT_PRED2(contains, route("vm true"), "ProxyCommand=false");
    EXPECT_EQ(std::pair(reads, runner.count("compute ssh web-1")), std::pair(0L, 1L));
}

TEST_F(RouterTest, GcloudTakesOverIfGoogleWasNeverReachedAndNotAfterItWas) {
    is_cut_off = true;
    EXPECT_PRED2(contains, route("vm true"), "ProxyCommand=false");
    master.close();
    is_cut_off = false;
    meet_once();
    is_cut_off = true;
    EXPECT_PRED2(contains, route("-p2 vm true"), "cannot reach Google");
    EXPECT_EQ(runner.count("compute ssh"), 0);
}

TEST_F(RouterTest, AfterAnOutageTheKeyIsNotLeftToGcloud) {
    project_keys_are("");
    is_cut_off = true;
    failures = {{}};
    clock.meanwhile = [&] { is_cut_off = false; };
    EXPECT_PRED2(contains, route("vm true"), "HostKeyAlias=compute.7");
    EXPECT_EQ(std::pair(writes, runner.count("compute ssh")), std::pair(1, 1L));
}

TEST_F(RouterTest, GcloudMayEnrolOnlyAUserThatWasMeantAndOnlyAfterTheVmsRefusal) {
    choices.login_by_gcloud = true;
    options.enrols_any_user = false;
    const auto enrolling = [&] {
        return runner.count("compute ssh") - runner.count("--plain") - runner.count("--dry-run");
    };
    runner.on("--dry-run", {0, "ssh -t bob@compute.7 -f"});
    const std::string own_key = "-i " + folder + "/gcloud ";
    failures.assign(100, {});
    EXPECT_PRED2(contains, route(own_key + "vm true"), "gcloud failed");
    said = "bob@compute.7: Permission denied (publickey).";
    EXPECT_PRED2(contains, route("bob@vm true"), "'users = bob'");
    EXPECT_EQ(enrolling(), 0);
    failures = {{}};
    EXPECT_PRED2(contains, route(own_key + "vm true"), "ProxyCommand=false");
    EXPECT_EQ(enrolling(), 1);
    EXPECT_EQ(runner.count("config-helper"), 0);
}

}  // namespace
}  // namespace iapssh::session

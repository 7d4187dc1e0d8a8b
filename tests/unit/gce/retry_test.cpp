#include "iapssh/gce/retry.hpp"

#include <set>

#include "fakes.hpp"

namespace iapssh::gce {
namespace {

class RetryTest : public Faked {
protected:
    // How often an attempt that always fails is made.
    int tries(Fault fault, Seconds wait, const Evidence& evidence = {}) {
        int count = 0;
        Deadline own(clock, wait);
        const auto fail = [&] { throw Error("try " + std::to_string(++count), "", fault); };
        message = error_of([&] { retry(own, fail, evidence); });
        return count;
    }

    std::string message;
};

TEST_F(RetryTest, WhatWillNotPassIsTriedOnce) {
    for (const Fault fault : {Fault::other, Fault::usage, Fault::no_login, Fault::vm_missing, Fault::vm_stopped,
                              Fault::host_key, Fault::needs_prompt, Fault::timed_out}) {
        EXPECT_EQ(tries(fault, Seconds(3600)), 1);
    }
}

TEST_F(RetryTest, WhatMayPassIsTriedUntilWaitEnds) {
    for (const Fault fault : {Fault::vm_starting, Fault::api_denied, Fault::tunnel_denied, Fault::port_unreachable,
                              Fault::network, Fault::gcloud}) {
        const auto before = clock.slept;
        EXPECT_EQ(tries(fault, Seconds(10)), 8);
        EXPECT_EQ(clock.slept - before, Seconds(10));
        EXPECT_EQ(tries(fault, Seconds(0)), 1);
    }
}

TEST_F(RetryTest, CollisionsAndNewKeysOutlastWait) {
    EXPECT_EQ(tries(Fault::turned_away, Seconds(0)), 6);
    EXPECT_EQ(tries(Fault::api_busy, Seconds(0)), 4);
    const auto arrives = clock.slept + Seconds(60);
    tries(Fault::key_refused, Seconds(0), {.key_on_its_way = [&] { return clock.slept < arrives; }});
    EXPECT_GE(clock.slept, arrives);
}

TEST_F(RetryTest, RefusedLoginsEarnNoBanFromSshd) {
    // One has been refused already. Each costs 5 s, and sshd bans a source that owes more than 15 s.
    Milliseconds paid_off = Seconds(5);
    const auto refuse = [&] {
        paid_off = std::max(paid_off, clock.slept) + Seconds(5);
        EXPECT_LT(paid_off - clock.slept, Seconds(15));
        throw Error("refused", "", Fault::key_refused);
    };
    EXPECT_ERROR(retry(deadline, refuse, {.key_on_its_way = [&] { return clock.slept < Seconds(60); }}), "refused");
    EXPECT_GE(clock.slept, Seconds(60));
    EXPECT_EQ(tries(Fault::key_refused, Seconds(0)), 1);
}

TEST_F(RetryTest, AVmThatIsStoppingIsNotWaitedFor) {
    for (const char* status : {"PENDING_STOP", "DEPROVISIONING"}) {
        EXPECT_EQ(tries(Fault::port_unreachable, Seconds(60), {[&] { return Instance{web, "7", status}; }}), 1);
        EXPECT_PRED2(contains, message, "the VM is stopped");
    }
}

TEST_F(RetryTest, AQuotaIsWaitedOutWithJitterForTenMinutes) {
    std::set<Milliseconds> pauses;
    clock.meanwhile = [&, before = clock.slept]() mutable {
        pauses.insert(clock.slept - std::exchange(before, clock.slept));
    };
    EXPECT_LT(tries(Fault::throttled, Seconds(0)), 80);
    EXPECT_GT(clock.slept, Seconds(580));
    EXPECT_LE(clock.slept, Seconds(600));
    EXPECT_GT(pauses.size(), 20U);
    EXPECT_LE(*pauses.rbegin(), Seconds(16));
}

TEST_F(RetryTest, ARefusalIsCheckedAgainstTheVmOnce) {
    int looks = 0;
    Instance instance{.vm = web, .status = "STAGING"};
    const Evidence evidence{.look_at_vm = [&] { return ++looks, instance; }};
    EXPECT_EQ(tries(Fault::gcloud, Seconds(10), evidence), 8);
    EXPECT_EQ(looks, 1);
    instance.status = "TERMINATED";
    EXPECT_EQ(tries(Fault::port_unreachable, Seconds(3600), evidence), 1);
    EXPECT_PRED2(contains, message, "the VM is stopped");
}

TEST_F(RetryTest, AttemptsThatAreSlowToFailShareOneDeadline) {
    const auto time_out = [&] {
        clock.sleep(std::min<Milliseconds>(Seconds(35), deadline.left()));
        deadline.check("Google");
        throw Error("cannot reach Google", "", Fault::network);
    };
    EXPECT_ERROR(retry(deadline, time_out), "cannot reach Google");
    EXPECT_EQ(clock.slept, Seconds(40));
}

}  // namespace
}  // namespace iapssh::gce

#include "fakes.hpp"
#include "iapssh/login/access.hpp"
#include "iapssh/login/first_contact.hpp"
#include "iapssh/login/gcloud_shim.hpp"
#include "iapssh/login/keys.hpp"

namespace iapssh::login {
namespace {

TEST(UserName, MayHaveOneDomain) {
    for (const char* good : {"ada", "CORP\\ada", "ada@corp.example"}) {
        EXPECT_EQ(error_of([&] { require_user_name(good); }), "");
    }
    for (const char* bad : {"a\\", "\\a", "a\\b\\c", "a\\b@c", "a@-b", "-a", "a b", ""}) {
        EXPECT_ERROR(require_user_name(bad), "is not a user name") << bad;
    }
}

using StandInTest = Faked;

TEST_F(StandInTest, TakesTheLoginFromGcloudsVectorAndKeepsItsCertificate) {
    const std::string certificate = folder + "/google_compute_engine_cert/a-cert.pub";
    os::make_folders(os::parent_folder(certificate));
    os::write_atomically(certificate, "signed");
    openssh::Call call = call_of("-t -i /k -o HostKeyAlias=compute.7 -o ProxyCommand=x -p2 -A pat@compute.7");
    call.options.push_back({'o', " CertificateFile=" + certificate});
    const std::string printed = hand_over(call);
    os::remove_path(certificate);

    const Login login = take_over("chatter" + printed, {.host_key_checking = "yes"});
    EXPECT_EQ(std::tuple(login.user, login.port, login.keys, login.host_key_alias, login.host_key_checking),
              std::tuple("pat", 2, Words{"/k"}, "compute.7", "yes"));
    EXPECT_EQ(login.options, openssh::Options{{'A'}});
    EXPECT_EQ(os::read_file(login.certificate), "signed");
    EXPECT_FALSE(login.new_key);
    const std::string probe = hand_over(call_of("-oHostKeyAlias=compute.7 pat@compute.7 -- :"));
    EXPECT_TRUE(take_over(probe + printed, {}).new_key);
    EXPECT_TRUE(has_handed_over(probe + printed));
    for (const auto& part : Words{"", probe, probe + printed.substr(0, 40)}) EXPECT_FALSE(has_handed_over(part));
    EXPECT_ERROR(take_over("chatter", {}), "did not run the ssh that is first on its PATH");
}

class FirstContactTest : public Faked {
protected:
    FirstContact contact(const std::string& call = "vm") {
        config = std::make_unique<gcloud::Config>(gcloud::Flags(call_of(call).long_options));
        return {*config, call_of(call), web, deadline};
    }

    std::unique_ptr<gcloud::Config> config;
};

TEST_F(FirstContactTest, OneAsksAndTheOthersWaitForItsAnswer) {
    const FirstContact shared = contact();
    const auto settled = [&] { return shared.is_settled(); };
    os::Lock first = shared.take_turn(settled);
    ASSERT_TRUE(first);
    clock.meanwhile = [&] {
        shared.note_answer({}, true);
        first.release();
    };
    EXPECT_FALSE(shared.take_turn(settled));
    EXPECT_GT(clock.slept.count(), 0);
}

TEST_F(FirstContactTest, OneWriteMayHaveGoneToASingleVmAndTwoSettleIt) {
    contact().note_answer({.new_key = true}, true);
    EXPECT_FALSE(contact().is_settled());
    contact().note_answer({.new_key = true}, true);
    EXPECT_TRUE(contact().is_settled());
    EXPECT_FALSE(contact("bob@vm").is_settled());
}

TEST_F(FirstContactTest, AKeyIsOnItsWayForAMinuteUnlessItHasWorkedAndWasNotWritten) {
    contact().note_answer({}, true);
    EXPECT_TRUE(contact().key_may_be_on_its_way());
    contact().note_login();
    EXPECT_FALSE(contact().key_may_be_on_its_way());
    contact().note_answer({.new_key = true}, true);
    clock.sleep(Seconds(58));
    EXPECT_TRUE(contact().key_may_be_on_its_way());
    clock.sleep(Seconds(3));
    EXPECT_FALSE(contact().key_may_be_on_its_way());
}

TEST_F(FirstContactTest, CallsShareAnExpiryUntilHalfOfItHasPassed) {
    const auto flags = [&] { return contact("--ssh-key-expire-after=1h vm").key_flags().words; };
    const Words first = flags();
    EXPECT_TRUE(first.at(0).starts_with("--ssh-key-expiration="));
    clock.sleep(std::chrono::minutes(29));
    EXPECT_EQ(flags(), first);
    clock.sleep(std::chrono::minutes(2));
    EXPECT_NE(flags(), first);
}

TEST_F(FirstContactTest, AJobsKeyExpiresUnlessTheFlagsSayWhen) {
    EXPECT_EQ(contact().key_flags().expires, gce::never);
    os::write_atomically(folder + "/.ssh/google_compute_engine.pub", "ssh-rsa KEY iapssh-job\r\n");
    EXPECT_EQ(contact().key_flags().expires, clock.unix_seconds() + std::int64_t{6} * 3600);
    EXPECT_EQ(contact("--ssh-key-expiration=2030-01-02T03:04:05Z vm").key_flags().expires, 1893553445);
    EXPECT_FALSE(contact("--ssh-key-expire-after=PT1H vm").key_flags().expires);
}

using RememberedTest = Faked;

TEST_F(RememberedTest, IsForOneVmUserKeyAndIdentityAndNeedsItsHostKey) {
    const auto remembered = [&](const std::string& text, const gce::Vm& vm) {
        return Remembered(gcloud::Config(gcloud::Flags(call_of(text).long_options)), call_of(text), vm);
    };
    remembered("vm", web).remember({.host_key_alias = "compute.7",
                                    .host_key_checking = "no",
                                    .known_hosts = {folder + "/.ssh/google_compute_known_hosts"},
                                    .holds_until = clock.unix_seconds() + 100});
    EXPECT_FALSE(remembered("vm", web).recall(clock));
    learn_host({.host_key_alias = "compute.7", .known_hosts = {folder + "/.ssh/google_compute_known_hosts"}},
               {"ssh-rsa HOST"}, deadline);
    EXPECT_EQ(remembered("-tt vm", web).recall(clock).value().host_key_checking, "yes");
    for (const char* other : {"bob@vm", "-p2 vm", "--account=bob vm", "--ssh-key-file=/k vm"}) {
        EXPECT_FALSE(remembered(other, web).recall(clock)) << other;
    }
    EXPECT_FALSE(remembered("vm", {"shop-stage", web.zone, web.name}).recall(clock));
    clock.sleep(Seconds(101));
    EXPECT_FALSE(remembered("vm", web).recall(clock));
}

}  // namespace
}  // namespace iapssh::login

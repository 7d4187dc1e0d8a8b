#include <deque>

#include "fakes.hpp"
#include "iapssh/login/access.hpp"
#include "iapssh/login/first_contact.hpp"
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

using LoginTest = Faked;

TEST_F(LoginTest, GcloudsSshFlagsAreOptionsOfSsh) {
    const gcloud::Config config{gcloud::Flags({{"ssh-flag", "-p 2 -A"}, {"ssh-flag", "-J jump"}})};
    const Login login = requested_login(config, call_of("-p3 pat@vm"));
    EXPECT_EQ(std::tuple(login.user, login.port, login.options), std::tuple("pat", 2, openssh::Options{{'A'}}));
}

TEST_F(LoginTest, AKeyIsOnItsWayForAMinute) {
    const gcloud::Config config{gcloud::Flags()};
    const FirstContact contact(config, web, deadline);
    EXPECT_FALSE(contact.key_may_be_on_its_way());
    contact.note_write();
    clock.sleep(Seconds(58));
    EXPECT_TRUE(contact.key_may_be_on_its_way());
    EXPECT_FALSE(FirstContact(config, {"shop-stage"}, deadline).key_may_be_on_its_way());
    clock.sleep(Seconds(3));
    EXPECT_FALSE(contact.key_may_be_on_its_way());
}

TEST_F(LoginTest, HostKeysThatGcloudLosesArePutBackAndThoseThatItReplacesAreNot) {
    const std::string path = folder + "/known";
    os::write_atomically(path, "compute.1 a A\ncompute.12 a OLD\n");
    {
        const KeptHostKeys kept({.known_hosts = {path}}, deadline);
        os::write_atomically(path, "compute.12 a NEW");
    }
    EXPECT_EQ(os::read_file(path), "compute.12 a NEW\ncompute.1 a A\n");
}

using RememberedTest = Faked;

TEST_F(RememberedTest, IsForOneVmUserKeyAndIdentityAndNeedsItsHostKey) {
    std::deque<gcloud::Config> configs;
    std::deque<openssh::Call> calls;
    const auto remembered = [&](const std::string& text, const gce::Vm& vm) {
        return Remembered(configs.emplace_back(gcloud::Flags(call_of(text).long_options)),
                          calls.emplace_back(call_of(text)), vm);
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

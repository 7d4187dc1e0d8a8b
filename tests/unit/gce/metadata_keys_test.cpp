#include "iapssh/gce/metadata_keys.hpp"

#include "key_lines.hpp"
#include "support.hpp"

namespace iapssh::gce {
namespace {

constexpr std::int64_t some_time = 1893553445;
const std::string ends_then = R"( google-ssh {"expireOn": "2030-01-02T04:04:05+0100"})";
const std::string key_lines = keyed("bob:<KEY> bob\nodd:<KEY> google-ssh {\nada:<KEY>" + ends_then);

TEST(MetadataKeys, BelongToOneUserAndMayExpire) {
    EXPECT_EQ(metadata_key_expiry(key_lines, "ada", blob("KEY")), some_time);
    EXPECT_EQ(metadata_key_expiry(key_lines, "bob", blob("KEY")), never);
    for (const char* user : {"ad", "odd"}) EXPECT_EQ(metadata_key_expiry(key_lines, user, blob("KEY")), 0);
    EXPECT_EQ(metadata_key_expiry(key_lines, "ada", blob("KE")), 0);
}

TEST(MetadataKeys, ALineThatTheGuestAgentRejectsIsNoKey) {
    const std::string whole = "AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl";
    const auto lasts = [](const std::string& line) { return has_lasting_key(parse_key_lines(line), "ada"); };
    for (const auto& good :
         {"ada:ssh-ed25519 " + whole, " ada: ssh-ed25519\t" + whole + " at home\r", keyed("ada:<A>")}) {
        EXPECT_TRUE(lasts(good)) << good;
    }
    for (std::size_t size = 0; size < whole.size(); ++size) {
        EXPECT_FALSE(lasts("ada:ssh-ed25519 " + whole.substr(0, size) + " x"));
    }
    for (const auto& bad :
         Words{"ada:ssh-rsa " + whole, "ada:ssh-ed25519 " + whole + "AAAA", "ada :<A>", "\tada:<A>", "ada:\r<A>",
               "ada:<A> google-ssh", "ada:<A> google-ssh-key", "ada:<A> google-ssh {}", "ada:", ":", "<A>"}) {
        EXPECT_FALSE(lasts(keyed(bad))) << bad;
    }
    EXPECT_EQ(fingerprint_of(whole), "SHA256:+DiY3wvvV6TuJJhbpZisF/zLDA0zPMSvHdkr4UvCOqU");
}

TEST(MetadataKeys, TheLinesOfOthersStayByteForByte) {
    const NewKey pats{"pat", "ssh-rsa", blob("NEW"), "at home"};
    std::mt19937 random(1);
    for (int round = 0; round < 200; ++round) {
        const std::string lines = awkward_text(random) + "\r\n" + key_lines + "\r\n\n" + awkward_text(random);
        EXPECT_EQ(with_key(lines, pats, some_time + 1),
                  lines + (lines.ends_with('\n') ? "" : "\n") + keyed("pat:<NEW> at home"));
    }
    EXPECT_EQ(with_key("", {"pat", "ssh-rsa", blob("NEW"), "at home", some_time}, 0),
              keyed(R"(pat:<NEW> google-ssh {"userName":"pat","expireOn":"2030-01-02T03:04:05+0000"})"));
}

TEST(MetadataKeys, OurExpiredLinesGoAndOthersOnlyToMakeRoom) {
    const NewKey pats{"pat", "ssh-rsa", blob("NEW")};
    const std::string jobs = R"(ci:<J> google-ssh {"userName":"iapssh-job","expireOn":"2020-01-01T00:00:00Z"})";
    const std::string others = keyed("bob:<B>" + ends_then + "\n");
    EXPECT_EQ(with_key(keyed(jobs + "\n" + others + "pat:<NEW>" + ends_then), pats, some_time + 1),
              others + keyed("pat:<NEW>"));
    const std::string filler = std::string(largest_value - others.size(), '#') + "\n";
    EXPECT_EQ(with_key(others + filler, pats, some_time + 1), filler + keyed("pat:<NEW>"));
}

TEST(MetadataKeys, AJobsMarkIsOneWordAndTheOldOneIsStillRead) {
    EXPECT_TRUE(made_of(job_comment(some_time), "-"));
    for (const std::string& comment : {job_comment(some_time), std::string("iapssh-job 2030-01-02T03:04:05Z")}) {
        const KeyLine line = parse_key_lines(keyed("ci:<A> " + comment)).at(0);
        EXPECT_TRUE(line.is_jobs && is_job_comment(comment));
        EXPECT_EQ(line.made, some_time);
    }
    for (const char* comment : {"", "iapssh-jobs", "iapssh-job-runner@host", "my iapssh-job"}) {
        EXPECT_FALSE(is_job_comment(comment)) << comment;
    }
}

TEST(MetadataKeys, OfOldJobsKeysTheNewestStaysUnlessTheUserIsCovered) {
    const auto going = [](const std::string& lines, const Words& covered = {}) {
        std::string names;
        for (const auto& line : old_job_keys(parse_key_lines(keyed(lines)), 1'000'000, covered)) {
            names += net::from_base64(line.blob).value().back();
        }
        return names;
    };
    const std::string newest = "ci:<B> iapssh-job-9\n";
    const std::string three = "ci:<A> iapssh-job-5\n" + newest + "ci:<C> iapssh-job-1\n";
    EXPECT_EQ(going(three), "AC");
    EXPECT_EQ(going(three + newest), "AC");
    EXPECT_EQ(going(three + "ci:<D> home"), "BAC");
    EXPECT_EQ(going(three + "ci:ssh-rsa AAAAB3NzaC1yc2EAAAAD cut"), "AC");
    EXPECT_EQ(going(three, {"ci"}), "BAC");
    EXPECT_EQ(going(three, {"bob"}), "AC");
}

}  // namespace
}  // namespace iapssh::gce

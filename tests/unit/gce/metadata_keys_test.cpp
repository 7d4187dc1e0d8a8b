#include "iapssh/gce/metadata_keys.hpp"

#include "support.hpp"

namespace iapssh::gce {
namespace {

const std::string key_lines =
    "bob:ssh-rsa KEY bob\n"
    "odd:ssh-rsa KEY google-ssh {\n"
    R"(ada:ssh-rsa KEY google-ssh {"expireOn": "2030-01-02T04:04:05+0100"})";

TEST(MetadataKeys, BelongToOneUserAndMayExpire) {
    EXPECT_EQ(metadata_key_expiry(key_lines, "ada", "KEY"), 1893553445);
    EXPECT_EQ(metadata_key_expiry(key_lines, "bob", "KEY"), never);
    for (const char* user : {"ad", "odd"}) EXPECT_EQ(metadata_key_expiry(key_lines, user, "KEY"), 0);
    EXPECT_EQ(metadata_key_expiry(key_lines, "ada", "KE"), 0);
}

TEST(MetadataKeys, LoseOnlyTheLinesThatAreKnownToHaveExpired) {
    EXPECT_EQ(with_key(key_lines, {"pat", "ssh-rsa", "NEW", "at home"}, 1893553445),
              key_lines + "\npat:ssh-rsa NEW at home");
    EXPECT_EQ(with_key(key_lines, {"pat", "ssh-rsa", "NEW", "at home", 1893557045}, 1893553446),
              "bob:ssh-rsa KEY bob\nodd:ssh-rsa KEY google-ssh {\n"
              R"(pat:ssh-rsa NEW google-ssh {"userName":"pat","expireOn":"2030-01-02T04:04:05+0000"})");
}

TEST(MetadataKeys, AJobsMarkIsOneWordAndTheOldOneIsStillRead) {
    EXPECT_TRUE(made_of(job_comment(1893553445), "-"));
    for (const std::string& comment : {job_comment(1893553445), std::string("iapssh-job 2030-01-02T03:04:05Z")}) {
        const KeyLine line = parse_key_lines("ci:ssh-rsa A " + comment).at(0);
        EXPECT_TRUE(line.is_jobs && is_job_comment(comment));
        EXPECT_EQ(line.made, 1893553445);
    }
    for (const char* comment : {"", "iapssh-jobs", "iapssh-job-runner@host", "my iapssh-job"}) {
        EXPECT_FALSE(is_job_comment(comment)) << comment;
    }
}

TEST(MetadataKeys, OfOldJobsKeysTheNewestStaysUnlessTheUserIsCovered) {
    const auto going = [](const std::string& lines, const Words& covered = {}) {
        std::string blobs;
        for (const auto& line : old_job_keys(parse_key_lines(lines), 1'000'000, covered)) blobs += line.blob;
        return blobs;
    };
    const std::string newest = "ci:ssh-rsa B iapssh-job-9\n";
    const std::string three = "ci:ssh-rsa A iapssh-job-5\n" + newest + "ci:ssh-rsa C iapssh-job-1\n";
    EXPECT_EQ(going(three), "AC");
    EXPECT_EQ(going(three + newest), "AC");
    EXPECT_EQ(going(three + "ci:ssh-rsa D home"), "BAC");
    EXPECT_EQ(going(three, {"ci"}), "BAC");
    EXPECT_EQ(going(three, {"bob"}), "AC");
}

}  // namespace
}  // namespace iapssh::gce

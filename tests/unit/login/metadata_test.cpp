#include "iapssh/login/metadata.hpp"

#include "fakes.hpp"
#include "iapssh/login/keys.hpp"

namespace iapssh::login {
namespace {

// From NAME=VALUE, with commas between.
Metadata metadata_of(const std::string& items) {
    return summary_of(os::parse_environment(split_list(items, ",")));
}

TEST(LoginRules, AreTheGuestAgentsAndNameWhatGcloudMisreads) {
    const std::vector<Words> cases = {
        {"enable-oslogin=TRUE", "", "os-login "},
        {"enable-oslogin=1", "", "os-login enable-oslogin=1"},
        {"", "enable-oslogin=t", "os-login enable-oslogin=t"},
        {"enable-oslogin=0", "enable-oslogin=true", "project "},
        {"enable-oslogin=no", "enable-oslogin=true", "os-login enable-oslogin=no"},
        {"enable-oslogin=tRUE", "", "project enable-oslogin=tRUE"},
        {"enable-oslogin=yes", "", "project "},
        {"block-project-ssh-keys=1", "", "vm block-project-ssh-keys=1"},
        {"block-project-ssh-keys=1,sshKeys=x", "", "vm "},
        {"block-project-ssh-keys=1", "enable-oslogin=True", "os-login "},
    };
    for (const auto& row : cases) {
        const LoginRules rules = rules_of(metadata_of(row[0]), metadata_of(row[1]));
        const std::string way = rules.os_login ? "os-login" : rules.blocks_project_keys ? "vm" : "project";
        EXPECT_EQ(way + " " + rules.misread, row[2]) << row[0] << " under " << row[1];
    }
}

TEST(JobExpiry, IsSafeBesideALastingKeyWhereTheWriteLands) {
    const auto expiry = [](const std::string& vm, const std::string& project) {
        return job_expiry(standing_of(metadata_of(vm), metadata_of(project), "ci", "OWN"));
    };
    const std::string persons = "ssh-keys=ci:ssh-rsa A home";
    const std::string jobs = "ssh-keys=ci:ssh-rsa B iapssh-job-1";
    const std::string blocks = "block-project-ssh-keys=true,";
    EXPECT_EQ(expiry("", persons), JobExpiry::safe);
    EXPECT_EQ(expiry(blocks + persons, ""), JobExpiry::safe);
    EXPECT_EQ(expiry("enable-oslogin=true", ""), JobExpiry::safe);
    EXPECT_EQ(expiry(jobs, ""), JobExpiry::safe_on_vm);
    EXPECT_EQ(expiry(persons, ""), JobExpiry::unsafe);
    EXPECT_EQ(expiry(blocks, persons), JobExpiry::unsafe);
    EXPECT_EQ(expiry("", "ssh-keys=bob:ssh-rsa A home"), JobExpiry::unsafe);
    EXPECT_EQ(expiry("", persons + "\nci:ssh-rsa OWN x"), JobExpiry::unsafe);
    EXPECT_EQ(expiry(jobs + "\nci:ssh-rsa OWN x", ""), JobExpiry::unsafe);
}

using WhoIsCalling = Faked;

TEST_F(WhoIsCalling, ARunWithoutATerminalIsAJob) {
    os::write_atomically(folder + "/ps", "", 0700);
    for (const char* terminal : {"pts/3", "ttys001", "?", "??", "-", ""}) {
        runner.on("ps -o tty= -p 42", {0, terminal + std::string("\n")});
        EXPECT_EQ(is_in_a_job(os::Process{42, 1, "", {}}, runner), !contains(terminal, "t")) << terminal;
    }
    runner.on("ps -o tty=", {0, "pts/3\n"});
    set("CI", "true");
    EXPECT_TRUE(is_in_a_job(os::Process{42, 1, "", {}}, runner));
}

}  // namespace
}  // namespace iapssh::login

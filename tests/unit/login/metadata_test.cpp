#include "iapssh/login/metadata.hpp"

#include "fakes.hpp"
#include "iapssh/login/keys.hpp"

namespace iapssh::login {
namespace {

// From NAME=VALUE, with commas between.
Metadata metadata_of(const std::string& items) {
    return summary_of(os::parse_environment(split_list(keyed(items), ",")));
}

std::string step_for(const std::string& vm, const std::string& project, const Caller& caller) {
    const Step step =
        decide(standing_of(metadata_of(vm), metadata_of(project), "ci", blob("OWN")), caller, 1'000'000'000);
    return Words{"use", "own", "sign", "profile", "project", "vm", "refuse"}.at(static_cast<std::size_t>(step));
}

TEST(Decision, AKeyGoesWhereTheGuestAgentLooks) {
    const std::vector<Words> cases = {
        {"", "", "project"},
        {"enable-oslogin=TRUE", "", "profile"},
        {"enable-oslogin=1", "", "profile"},
        {"", "enable-oslogin=t", "profile"},
        {"enable-oslogin=0", "enable-oslogin=true", "project"},
        {"enable-oslogin=no", "enable-oslogin=true", "profile"},
        {"enable-oslogin=tRUE", "", "project"},
        {"enable-oslogin=yes", "", "project"},
        {"enable-oslogin-certificates=1", "enable-oslogin=T", "sign"},
        {"enable-oslogin-certificates=1", "", "project"},
        {"block-project-ssh-keys=1", "", "vm"},
        {"block-project-ssh-keys=yes", "", "project"},
        {"", "block-project-ssh-keys=true", "project"},
        {"sshKeys=x", "", "vm"},
        {"block-project-ssh-keys=1", "enable-oslogin=True", "profile"},
    };
    for (const auto& row : cases) {
        EXPECT_EQ(step_for(row[0], row[1], {.may_make_user = true}), row[2]) << row[0] << " under " << row[1];
    }
    EXPECT_TRUE(blocks_project_keys(summary_of({{"sshKeys", " "}})));
    EXPECT_TRUE(standing_of(metadata_of("enable-guest-attributes=1"), {}, "ci", "").guest_attributes);
}

TEST(Decision, AKeyReachesNoFurtherThanTheUsersOthers) {
    const std::string other = "ssh-keys=ci:<A> home";
    const std::string blocks = "block-project-ssh-keys=true,";
    // The VM, its project, and the step for a user who may be made and for one who may not.
    const std::vector<Words> cases = {
        {"", "ssh-keys=ci:<OWN>", "use", "use"},
        {"ssh-keys=ci:<OWN>", "", "use", "use"},
        {"", other, "project", "project"},
        {other, "", "vm", "vm"},
        {other, other, "project", "project"},
        {blocks + other, other, "vm", "vm"},
        {blocks, "ssh-keys=ci:<OWN>", "vm", "refuse"},
        {"", "ssh-keys=bob:<OWN>", "project", "refuse"},
        {"", "ssh-keys=ci:ssh-rsa AAAAB3NzaC1yc2EAAAAD cut", "project", "refuse"},
        {"", R"(ssh-keys=ci:<OWN> google-ssh {"expireOn":"2001-01-01T00:00:00Z"})", "project", "project"},
        {"enable-oslogin=true", "ssh-keys=ci:<OWN>", "profile", "profile"},
    };
    for (const auto& row : cases) {
        SCOPED_TRACE(row[0] + " under " + row[1]);
        EXPECT_EQ(step_for(row[0], row[1], {.may_make_user = true}), row[2]);
        EXPECT_EQ(step_for(row[0], row[1], {}), row[3]);
        EXPECT_EQ(step_for(row[0], row[1], {.has_own_keys = true, .may_make_user = true}),
                  row[2] == "use" ? "use" : "own");
        EXPECT_EQ(step_for(row[0], row[1], {.never_enrols = true, .may_make_user = true}), "own");
    }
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

#include <set>

#include "iapssh/openssh/intent.hpp"
#include "iapssh/os/subprocess.hpp"
#include "support.hpp"

namespace iapssh::openssh {
namespace {

Call parsed(Tool tool, const Words& words) {
    return parse(tool, words, [](const std::string& name) { return name == "zone"; });
}

TEST(OptionTable, NamesNoLetterTwice) {
    for (const Tool tool : {Tool::ssh, Tool::scp, Tool::sftp}) {
        const std::string letters = replace_all(option_table(tool), ":", "");
        EXPECT_EQ(std::set(letters.begin(), letters.end()).size(), letters.size());
    }
}

TEST(Parse, LettersDifferBetweenTools) {
    EXPECT_EQ(parsed(Tool::ssh, {"-O", "check", "h"}).operands, Words{"h"});
    EXPECT_EQ(parsed(Tool::scp, {"-O", "a", "h:"}).operands, (Words{"a", "h:"}));
    EXPECT_EQ(user_of(parsed(Tool::sftp, {"-l", "8000", "h"})), "");
}

TEST(Parse, SshReadsOptionsAfterTheHostButNotInTheCommand) {
    const auto call = parsed(Tool::ssh, {"h", "--zone", "z", "-tp22", "ls", "-l", "--zone=x"});
    EXPECT_EQ(call.options, (Options{{'t'}, {'p', "22"}}));
    EXPECT_EQ(call.long_options, (std::vector<LongOption>{{"zone", "z"}}));
    EXPECT_EQ(call.operands, (Words{"h", "ls", "-l", "--zone=x"}));
    EXPECT_EQ(parsed(Tool::ssh, {"--", "h", "-t"}).operands, (Words{"h", "-t"}));
    EXPECT_EQ(parsed(Tool::ssh, {"h", "-v --zone=x"}).operands, (Words{"h", "-v --zone=x"}));
}

TEST(Parse, DropsNoneAndJoinsTemplates) {
    const auto call = parsed(Tool::ssh, {"None", "--zone={{", "a", "}}-{{", "b", "}}", "-C", "h", "{{", "x", "}}"});
    EXPECT_EQ(call.long_options, (LongOptions{{"zone", "{{ a }}-{{ b }}"}}));
    EXPECT_EQ(render(call), (Words{"-C", "--", "h", "{{", "x", "}}"}));
    EXPECT_EQ(parsed(Tool::sftp, {"-b", "-", "None", "-C", "[h]"}).operands, Words{"[h]"});
}

TEST(Operand, OnlyAHostLosesItsBrackets) {
    EXPECT_EQ(parse_operand(Tool::scp, "u@[::1]:/a[1]:b"), (Remote{"u", "::1", "", "/a[1]:b"}));
    EXPECT_EQ(parse_operand(Tool::scp, "scp://u@h:2222/a%20b"), (Remote{"u", "h", "2222", "a b"}));
    EXPECT_EQ(parse_operand(Tool::sftp, "[h]"), (Remote{"", "h"}));
    for (const char* local : {"/a:b", "./[h]:x", ":a", "[a]", "plain"}) EXPECT_FALSE(parse_operand(Tool::scp, local));
}

TEST(Intent, ForwardsAreSeen) {
    EXPECT_EQ(forwards_of(parsed(Tool::ssh, {"-L1:a:2", "-oRemoteForward 1 a:2", "h", "x"})),
              (Words{"-L 1:a:2", "RemoteForward 1 a:2"}));
}

TEST(Intent, NoSpellingOfARouteSurvives) {
    const auto call =
        parsed(Tool::ssh, {"-MSx", "-Jj", "-o", " proxyJump j", "-o=HostName=x", "-o\"ControlPath\" x", "-C", "h"});
    EXPECT_EQ(session_options(call), Options{{'C'}});
}

TEST(Intent, ATagShapesTheConnection) {
    EXPECT_EQ(transport_options(parsed(Tool::ssh, {"-ZP", "work", "h"})), (Options{{'P', "work"}}));
    EXPECT_EQ(transport_options(parsed(Tool::scp, {"-P", "22", "a", "h:"})), Options{});
}

TEST(ParseProperty, RenderingAndParsingAgainChangesNothing) {
    std::mt19937 random(4);
    for (int round = 0; round < 3000; ++round) {
        Call call{static_cast<Tool>(round % 3)};
        const std::string_view table = option_table(call.tool);
        for (auto count = random() % 6; count > 0; --count) {
            const auto at = random() % table.size();
            if (table[at] == ':') continue;
            call.options.push_back({table[at]});
            if (table.substr(at + 1, 1) == ":") call.options.back().value = awkward_text(random);
        }
        call.operands = {call.tool == Tool::ssh ? "host" : awkward_text(random), awkward_text(random),
                         awkward_text(random)};
        ASSERT_EQ(parsed(call.tool, render(call)), call) << join(render(call), " | ");
    }
}

TEST(ParseProperty, UserAndPortAgreeWithSsh) {
    const std::vector<Words> options = {
        {"-l", "a"},  {"-lb"},  {"-o", "User=\"c\""}, {"-oUSER d"}, {"-o", "user = 'e'"},
        {"-Cp", "1"}, {"-tp2"}, {"-o", "Port=3"},     {"-oport 4"}, {"-4"}};
    const Words hosts = {"h", "u@h", "u@v@h", "ssh://w@h:5", "ssh://h"};
    std::mt19937 random(5);
    for (int round = 0; round < 100; ++round) {
        Words words = {"-F", "none", "-G"};
        for (auto count = random() % 3; count > 0; --count) append(words, options[random() % options.size()]);
        words.push_back(hosts[random() % hosts.size()]);
        for (auto count = random() % 3; count > 0; --count) append(words, options[random() % options.size()]);
        append(words, {"-lz", "ls", "-p9"});
        const auto call = parsed(Tool::ssh, words);
        words.insert(words.begin(), "/usr/bin/ssh");
        const std::string said = "\n" + run({words}).out;
        EXPECT_EQ(between(said, "\nuser ", "\n"), user_of(call)) << join(words, " ");
        EXPECT_EQ(between(said, "\nport ", "\n"), std::to_string(port_of(call).value_or(22))) << join(words, " ");
        EXPECT_EQ(between(said, "\nhostname ", "\n"), call.operands.front());
    }
}

}  // namespace
}  // namespace iapssh::openssh

#include "base/record.hpp"
#include "iapssh/base/clock.hpp"
#include "iapssh/base/ini.hpp"
#include "iapssh/base/quoting.hpp"
#include "iapssh/os/subprocess.hpp"
#include "support.hpp"

namespace iapssh {
namespace {

TEST(Error, ReadsAsOneLineWithItsFirstSubject) {
    EXPECT_STREQ(Error("it\nbroke", "Mend it?").about("vm").about("host").what(), "vm: it\\x0abroke. Mend it?");
}

TEST(Duration, TakesOpenSshsForms) {
    EXPECT_EQ(parse_duration("90"), Seconds(90));
    EXPECT_EQ(parse_duration("1h30M"), Seconds(5400));
    for (const char* bad : {"", "m", "-1", "1x", "1.5", "99999999999999999999", "9999999w"}) {
        EXPECT_FALSE(parse_duration(bad)) << bad;
    }
}

TEST(Time, ReadsBothOfGooglesSpellings) {
    EXPECT_EQ(parse_time("2030-01-02T03:04:05Z"), 1893553445);
    for (const char* same : {"03:04:05+0000", "05:34:05+02:30", "01:04:05-0200", "03:04:05.678Z"}) {
        EXPECT_EQ(parse_time(std::string("2030-01-02T") + same), 1893553445) << same;
    }
    for (const char* bad : {"03:04:05", "03:04:05+2", "03:04:05 UTC"}) {
        EXPECT_FALSE(parse_time(std::string("2030-01-02T") + bad)) << bad;
    }
    EXPECT_EQ(format_utc(1893553445), "2030-01-02T03:04:05Z");
}

TEST(Nearest, OrdersByDistanceAndLeavesOutStrangers) {
    EXPECT_EQ(nearest("web1", {"web-12", "database", "web-1"}), (Words{"web-1", "web-12"}));
}

TEST(Records, SurviveAnyBytesAndNoticeEveryFlippedOne) {
    struct Sample {
        Words words;
        std::optional<Fault> fault;
    };
    const Sample sample{{"a\n", std::string("\0\xff\"\\", 4)}, Fault::network};
    const std::string line = record::encode(sample);
    EXPECT_FALSE(contains(line, "\n"));
    EXPECT_EQ(record::decode<Sample>(line).value().words, sample.words);
    EXPECT_EQ(record::decode<Sample>(line).value().fault, sample.fault);
    for (std::size_t at = 0; at < line.size(); ++at) {
        std::string damaged = line;
        damaged[at] ^= 1;
        EXPECT_FALSE(record::decode<Sample>(damaged)) << at;
    }
}

TEST(Records, OfAnotherShapeAreAbsent) {
    EXPECT_FALSE(record::decode<Failure>(record::encode(Words{"a"})));
    EXPECT_FALSE(record::decode<std::string>(record::encode(Failure{})));
    EXPECT_FALSE(record::decode<Words>(record::encode(1'000'000'000'000)));
}

TEST(Digest, TellsWherePartsEnd) {
    EXPECT_NE(digest({"ab", "c"}), digest({"a", "bc"}));
}

TEST(Ini, InlineCommentsAreAnsiblesAlone) {
    EXPECT_EQ(parse_ini("[s]\nKey: a;b ; c\n", "f", true).get("s", "key"), "a;b");
    EXPECT_EQ(parse_ini("[s]\nKey: a;b ; c\n", "f", false).get("s", "key"), "a;b ; c");
    EXPECT_ERROR(parse_ini("[s]\n\nword\n", "f", true), "f, line 3");
}

TEST(Ini, ALoneReturnIsRefusedWhereItHidesSomethingThatMatters) {
    for (const char* text : {"\n[s]\rk = v\n", "[s]\n# note\rk = v\n", "[s]\nk = v\r# note\n", "[t]\nk = v\r[s]\n"}) {
        EXPECT_ERROR(refuse_lone_returns(text, "f", {"s"}), "f, line 2: a carriage return");
    }
    for (const char* text : {"[s]\r\nk = v\r\r\n", "[s]\n# one\r; two\n", "[s]\n[t]\n# note\rk = v\n"}) {
        EXPECT_NO_THROW(refuse_lone_returns(text, "f", {"s"})) << text;
    }
    EXPECT_ERROR(refuse_lone_returns("[t]\n# note\rk = v\n", "f"), "f, line 2");
}

TEST(QuotingProperty, ShellsGetEveryWordBack) {
    std::mt19937 random(1);
    Words words;
    while (words.size() < 2000) words.push_back(awkward_text(random));
    for (const char* shell : {"/bin/sh", "/bin/bash"}) {
        EXPECT_EQ(run({{shell, "-c", "printf '%s\\001' " + shell_join(words)}}).out, join(words, "\001") + "\001");
    }
}

TEST(QuotingProperty, SshGetsEveryPathBackOrItIsRefused) {
    std::mt19937 random(2);
    for (int round = 0; round < 80; ++round) {
        const std::string path = "/" + awkward_text(random);
        if (path != printable(path)) {
            EXPECT_ERROR(ssh_config_path(path), "control character");
            continue;
        }
        const auto result = run({{"/usr/bin/ssh", "-F", "none", "-G", "-oControlPath=" + ssh_config_path(path), "h"}});
        EXPECT_EQ(between(result.out, "\ncontrolpath ", "\n"), path);
    }
    EXPECT_ERROR(ssh_config_path("/${HOME}"), "would expand");
}

using ProxyCommandProperty = Scratch;

TEST_F(ProxyCommandProperty, SshRunsExactlyTheWords) {
    std::mt19937 random(3);
    Words words;
    while (words.size() < 300) words.push_back(printable(awkward_text(random)));
    Words command = {"/bin/sh", "-c", R"(printf '%s\n' "$@" > "$0")", folder + "/got"};
    append(command, words);
    run({{"/usr/bin/ssh", "-F", "none", "-oProxyCommand=" + ssh_proxy_command(command), "h"}, {{"SHELL", "/bin/sh"}}});
    EXPECT_EQ(os::read_file(folder + "/got"), join(words, "\n") + "\n");
}

}  // namespace
}  // namespace iapssh

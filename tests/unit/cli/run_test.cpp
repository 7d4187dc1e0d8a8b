#include "cli/run/input.hpp"
#include "cli/run/scripts.hpp"
#include "iapssh/base/quoting.hpp"
#include "iapssh/os/child.hpp"
#include "support.hpp"

namespace iapssh::cli {
namespace {

// What a VM does with this input.
os::RunResult on_vm(const std::string& input) {
    os::Pipe pipe = os::make_pipe();
    os::write_all(pipe.write.get(), input);
    pipe.write.close();
    return run({{"/bin/sh", "-c", line_reader}}, {.input = pipe.read.get()});
}

TEST(Scripts, GiveWhatFollowsTheMarkHoweverTheStreamIsCut) {
    std::mt19937 random(1);
    for (int round = 0; round < 2000; ++round) {
        const std::string own = awkward_text(random) + "mark-1 7 7\n";
        const std::string stream = awkward_text(random) + "mark-1 42 9\n" + own;
        Scripts scripts("mark");
        std::string found;
        for (std::size_t at = 0, size = 0; at < stream.size(); at += size) {
            size = random() % 5;
            found += scripts.own_part(1, stream.substr(at, size));
        }
        ASSERT_EQ(found, own) << printable(stream);
        ASSERT_PRED2(contains, scripts.to_end(false), "id=42 born=9 ");
    }
}

TEST(Scripts, KeepOfThePreambleWhatIsNotRepeated) {
    Scripts scripts("mark");
    EXPECT_EQ(scripts.own_part(2, "no home\nbad locale\nmark-2\nbad locale\n"), "bad locale\n");
    EXPECT_EQ(scripts.preamble(), "no home\n");
    EXPECT_FALSE(scripts.has_started());
}

TEST(Scripts, HandOverAnyTextAndThenTheInput) {
    std::mt19937 random(1);
    for (int round = 0; round < 40; ++round) {
        const std::string text = awkward_text(random) + "\x01\x81\xe9\r" + awkward_text(random);
        Scripts scripts("mark");
        const auto result = on_vm(scripts.to_start("printf %s " + shell_quote(text) + "\ncat") + "input\n");
        ASSERT_EQ(scripts.own_part(1, result.out), text + "input\n");
        ASSERT_TRUE(scripts.has_started());
    }
}

TEST(Scripts, RunNoLineThatIsCutShortOrIsInput) {
    const std::string line = Scripts("mark").to_start("ls");
    EXPECT_EQ(on_vm(line.substr(0, line.size() - 1)).out, "");
    EXPECT_EQ(on_vm("echo echo ran\n").out, "");
}

TEST(Scripts, EndNoLaterProcessWithTheSameId) {
    Scripts scripts("mark");
    os::Child child({{"/bin/sh", "-c", line_reader}});
    child.send(scripts.to_start("exec sleep 100"));
    while (!scripts.has_started()) scripts.own_part(1, child.wait().out);
    EXPECT_EQ(on_vm(replace_all(scripts.to_end(false), " born=", " born=1")).status, status_had_finished);
    EXPECT_EQ(on_vm(scripts.to_end(false)).status, status_ended);
    EXPECT_EQ(child.wait().status, 143);
    EXPECT_EQ(on_vm(scripts.to_end(false)).status, status_had_finished);
}

TEST(SharedInput, GivesEachReaderAllAndNeverAnEndAfterTooMuch) {
    os::Pipe pipe = os::make_pipe();
    SharedInput input(pipe.read.get(), 4);
    EXPECT_EQ(input.after(0), "");
    os::write_all(pipe.write.get(), "abcd");
    EXPECT_EQ(input.after(0), "abcd");
    EXPECT_EQ(input.after(1), "bcd");
    EXPECT_EQ(input.after(4), "");
    os::write_all(pipe.write.get(), "e");
    pipe.write.close();
    EXPECT_ERROR(input.after(4), "larger than the limit");
    EXPECT_ERROR(input.after(5), "larger than the limit");
}

TEST(Text, OnlyWhatIsNotUtf8IsReplaced) {
    EXPECT_EQ(valid_utf8("caf\351\nnext"), "caf\uFFFD\nnext");
    EXPECT_EQ(valid_utf8("\xf0\x9f\xc3\xa9\xed\xa0\x80\xc3"), "\uFFFD\uFFFDé\uFFFD\uFFFD\uFFFD\uFFFD");
}

}  // namespace
}  // namespace iapssh::cli

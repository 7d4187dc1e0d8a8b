#include "cli/run/input.hpp"
#include "cli/run/wrapper.hpp"
#include "support.hpp"

namespace iapssh::cli {
namespace {

TEST(Wrapper, TakesOutItsMarksHoweverTheStreamIsCut) {
    const Words pieces = {"a", "\n", "\x1e", "\x1emar", "\x1emarkA", "\x1emarkR", "\x1emarkX"};
    std::mt19937 random(1);
    for (int round = 0; round < 2000; ++round) {
        std::string stream;
        std::string own;
        for (auto count = random() % 8; count > 0; --count) {
            const std::string& piece = pieces[random() % pieces.size()];
            stream += piece;
            if (!contains(piece, "mark")) own += piece;
        }
        Wrapper wrapper("mark");
        std::string found;
        for (std::size_t at = 0, size = 0; at < stream.size(); at += size) {
            size = random() % 5;
            found += wrapper.unwrap(stream.substr(at, size), false);
        }
        ASSERT_EQ(found + wrapper.unwrap("", true), own) << printable(stream);
        ASSERT_EQ(wrapper.is_ready(), contains(stream, "markR"));
        ASSERT_EQ(wrapper.saw_exit_255(), contains(stream, "markX"));
    }
}

TEST(Wrapper, StartsNothingBeforeItIsTold) {
    Wrapper wrapper("mark");
    const os::RunResult result = run({{"/bin/sh", "-c", wrapper.around("echo ran", true)}});
    EXPECT_EQ(wrapper.unwrap(result.out, true), "");
    EXPECT_TRUE(wrapper.is_ready());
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

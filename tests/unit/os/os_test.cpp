#include <fcntl.h>

#include <csignal>

#include "fakes.hpp"
#include "iapssh/os/store.hpp"

namespace iapssh::os {
namespace {

Command shell(const std::string& script) {
    return {{"/bin/sh", "-c", script}};
}

TEST(Run, CapturesBothStreamsAndTheStatus) {
    const RunResult result = run(shell("cat; echo out; echo err >&2; exit 3"));
    EXPECT_EQ(std::tuple(result.status, result.out, result.err), std::tuple(3, "out\n", "err\n"));
    EXPECT_EQ(run(shell("kill -TERM $$")).status, 143);
}

TEST(Run, LeaksNoDescriptor) {
    const Descriptor open(::fcntl(2, F_DUPFD, 3));
    EXPECT_EQ(run(shell("for n in $(seq 0 200); do [ -e /dev/fd/$n ] && echo $n; done")).out, "0\n1\n2\n");
}

TEST(Run, RefusesBeyondItsLimits) {
    EXPECT_ERROR(run(shell("sleep 100"), {.timeout = Seconds(0)}), "did not finish within the limit of 0 s");
    EXPECT_ERROR(run(shell("head -c 3000000 /dev/zero"), {.max_output = 1 << 20}), "more than the limit of 1 MiB");
    EXPECT_ERROR(run({{"/nonexistent"}}), "cannot run /nonexistent");
}

TEST(Run, EndsAChildWhenItsPollThrows) {
    EXPECT_ERROR(run(shell("sleep 100"), {.poll = [] { throw Error("enough", ""); }}), "enough");
}

TEST(Run, LearnsTheStatusEvenIfTheCallerIgnoredChildren) {
    std::signal(SIGCHLD, SIG_IGN);
    EXPECT_EQ(run(shell("exit 3")).status, 3);
}

TEST(Run, DoesNotWaitForWhatTheChildLeavesBehind) {
    EXPECT_EQ(run(shell("echo $A $PWD; sleep 2 &"), {.folder = "/usr", .environment = {{{"A", "a"}}}}).out, "a /usr\n");
}

TEST(ExpandPath, FollowsPython) {
    const Environment variables = {{"HOME", "/h"}, {"A", "x"}};
    EXPECT_EQ(expand_path("~/$A/${A}y/$Ay/$", "/b", variables), "/h/x/xy/$Ay/$");
    EXPECT_EQ(expand_path("../c/", "/a/b", variables), "/a/c");
}

using StoreTest = Faked;

TEST_F(StoreTest, ForgetsWhatIsTooOld) {
    Store("s").put("name", "text");
    EXPECT_EQ(Store("s", Seconds(300)).get("name"), "text");
    EXPECT_EQ(Store("s", Seconds(0)).get("name"), "");
}

using LockTest = Faked;

TEST_F(LockTest, HasOneHolderForEachPlaceAndLeavesNoFile) {
    {
        const Lock first = lock("l", deadline, 2);
        const Lock second = lock("l", deadline, 2);
        EXPECT_ERROR(lock("l", deadline, 2), "no answer for 40 s from another iapssh");
        EXPECT_EQ(std::chrono::round<Seconds>(clock.slept), Seconds(40));
    }
    EXPECT_EQ(list_folder(Store("locks").folder()), Words{});
}

TEST_F(LockTest, AQueueThatMovesOutlastsTheDeadline) {
    Lock held = lock("l", deadline);
    Deadline others(clock, Seconds(0));
    clock.meanwhile = [&] {
        if (others.left() < Seconds(10)) note_answer(others);
        if (clock.slept > Seconds(100)) held.release();
    };
    EXPECT_TRUE(lock("l", deadline));
}

TEST_F(LockTest, AFailureIsSharedWithThoseWhoWaitedAndNobodyLater) {
    int tries = 0;
    const auto attempt = [&] {
        const auto fail = [&] { throw Error("no " + std::to_string(++tries), ""); };
        const auto never = [] { return false; };
        return error_of([&] { do_once("job", deadline, never, fail); });
    };
    Lock held = lock("job", deadline);
    clock.meanwhile = [&] {
        held.release();
        attempt();
    };
    EXPECT_EQ(attempt(), "no 1.");
    EXPECT_EQ(attempt(), "no 2.");
}

TEST(StartArguments, AreReadAsMacOsWritesThem) {
    using namespace std::string_literals;
    const StartArguments read = parse_start_arguments("\3\0\0\0/bin/x\0\0\0x\0\0a b\0A=1\0B=\0\0\0apple=1\0"s);
    EXPECT_EQ(read.argv, (Words{"x", "", "a b"}));
    EXPECT_EQ(read.assignments, (Words{"A=1", "B="}));
    EXPECT_EQ(parse_start_arguments("\7\0\0\0/bin/x\0x"s).argv, Words{"x"});
    for (const auto& cut : {""s, "\1\0\0\0"s, "\1\0\0\0/bin/x\0"s}) EXPECT_EQ(parse_start_arguments(cut).argv, Words{});
}

}  // namespace
}  // namespace iapssh::os

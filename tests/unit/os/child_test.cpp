#include "iapssh/os/child.hpp"

#include <fcntl.h>

#include "iapssh/os/processes.hpp"
#include "support.hpp"

namespace iapssh::os {
namespace {

Child::News all_news_of(Child& child) {
    Child::News all;
    while (!all.status) {
        const Child::News news = child.wait();
        all = {all.out + news.out, all.err + news.err, news.status};
    }
    return all;
}

TEST(Child, IsWrittenToAndReadFromAtOnce) {
    const std::string input(1 << 20, 'x');
    Child child({{"/bin/sh", "-c", "cat; echo $A >&2; exit 3"}, {{"A", "err"}}});
    child.send(input);
    child.end_input();
    const Child::News all = all_news_of(child);
    EXPECT_EQ(std::tuple(all.out == input, all.err, *all.status), std::tuple(true, "err\n", 3));
}

TEST(Child, MayLeaveItsInputUnreadAndItsPipesHeld) {
    Child child({{"/bin/sh", "-c", "exec 3<&0; cat <&3 >/dev/null & kill -KILL $$"}});
    child.send(std::string(1 << 20, 'x'));
    EXPECT_EQ(all_news_of(child).status, 137);
}

TEST(Child, GetsNoOtherDescriptor) {
    const Descriptor open(::fcntl(2, F_DUPFD, 3));
    Child child({{"/bin/sh", "-c", "for n in $(seq 0 200); do [ -e /dev/fd/$n ] && echo $n; done"}});
    EXPECT_EQ(all_news_of(child).out, "0\n1\n2\n");
}

TEST(Child, EndsWithItsObjectEvenIfItIgnoresTheRequest) {
    std::optional<Child> child(Command{{"/bin/sh", "-c", "trap '' TERM; echo; exec sleep 100"}});
    while (child->wait().out.empty()) {
    }
    const int id = child->id();
    child.reset();
    EXPECT_FALSE(inspect_process(id));
}

TEST(Child, IsAskedToEndAndMayCleanUp) {
    const Pipe said = make_pipe();
    const Command script{{"/bin/sh", "-c", "trap 'printf c; exit 3' TERM; printf a; while :; do sleep 0.1; done"}};
    std::optional<Child> child(std::in_place, script, RunOptions{.output = said.write.get()}, Seconds(60));
    EXPECT_EQ(read_some(said.read.get()), "a");
    child.reset();
    EXPECT_EQ(drain(said.read.get()), "c");
}

TEST(Child, SaysWhatCannotBeRun) {
    EXPECT_ERROR(Child(Command{{"/nonexistent"}}), "cannot run /nonexistent");
}

}  // namespace
}  // namespace iapssh::os

#include "iapssh/resolve/patterns.hpp"

#include "support.hpp"

namespace iapssh::resolve {
namespace {

std::string chosen_by(const Words& words) {
    const Patterns patterns(words);
    Words names;
    for (const Host& host : {Host{.name = "web-1", .groups = {"web", "blue"}}, Host{.name = "web-2", .groups = {"web"}},
                             Host{.name = "fd00::1", .groups = {"ungrouped"}, .dialled = {"db", "ansible_host"}}}) {
        if (patterns.choose(host)) names.push_back(host.name);
    }
    return join(names, " ");
}

TEST(Patterns, JoinNarrowAndExcludeAsAnsiblesDo) {
    const std::vector<std::pair<Words, std::string>> cases = {{{}, "web-1 web-2 fd00::1"},
                                                              {{"web:&blue"}, "web-1"},
                                                              {{"!blue"}, "web-2 fd00::1"},
                                                              {{"all", "!w*"}, "fd00::1"},
                                                              {{"blue, db"}, "web-1 fd00::1"},
                                                              {{"ada@fd00::1"}, "fd00::1"},
                                                              {{"web-[[:digit:]]"}, "web-1 web-2"},
                                                              {{"u*"}, ""},
                                                              {{" , "}, ""}};
    for (const auto& [words, hosts] : cases) EXPECT_EQ(chosen_by(words), hosts) << join(words, " ");
}

}  // namespace
}  // namespace iapssh::resolve

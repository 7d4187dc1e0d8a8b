#include "cli/subcommands.hpp"
#include "support.hpp"

namespace iapssh::cli {
namespace {

TEST(Operands, AreAsManyAsTheUsageShows) {
    // Whether it takes none, one, two and three.
    const Dictionary counts = {{"init", "yynn"}, {"ls", "yyyy"},    {"run", "nyyy"},     {"env", "yyyn"},
                               {"open", "nyyy"}, {"proxy", "nnyn"}, {"forward", "nnyy"}, {"version", "ynnn"}};
    for (const auto& expected : counts) {
        std::string taken;
        for (Words words; words.size() < 4; words.emplace_back("a")) {
            const std::string error = error_of([&] { parse_arguments(*find_subcommand(expected.first), words); });
            taken += error.empty() ? 'y' : error.starts_with("usage: iapssh " + expected.first) ? 'n' : '?';
        }
        EXPECT_EQ(taken, expected.second) << expected.first;
    }
    EXPECT_TRUE(parse_arguments(*find_subcommand("open"), {"--calls"}).operands.empty());
}

}  // namespace
}  // namespace iapssh::cli

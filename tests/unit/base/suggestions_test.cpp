#include "iapssh/base/suggestions.hpp"

#include <gtest/gtest.h>

#include "iapssh/base/error.hpp"

namespace iapssh {
namespace {

struct Suggestions : testing::Test {
    Suggestions() { suggest_within({{"--env=prod"}, {"--zone=us-east1-b"}, {"/shop/prod"}}); }
    ~Suggestions() override { suggest_within({}); }
};

TEST_F(Suggestions, KeepWhatChoseTheHosts) {
    EXPECT_EQ(suggested("iapssh ssh web-1 true"), "iapssh --env=prod --zone=us-east1-b ssh web-1 true");
    EXPECT_EQ(suggested("iapssh init --mitogen"), "iapssh --env=prod init --mitogen");
    EXPECT_EQ(suggested("ansible-inventory --list"), "ansible-inventory -i /shop/prod --list");
    for (const char* other : {"iapssh env add NAME", "iapssh run --help", "iapssh --help", "gcloud auth login", ""}) {
        EXPECT_EQ(suggested(other), other);
    }
}

TEST_F(Suggestions, AnErrorGetsThemOnceHoweverOftenItIsQuoted) {
    const Error error("it is gone", "Check the VM's name with 'iapssh ls', or 'ansible-inventory --list'");
    const std::string expected =
        "it is gone. Check the VM's name with 'iapssh --env=prod --zone=us-east1-b ls', or "
        "'ansible-inventory -i /shop/prod --list'.";
    EXPECT_EQ(error.what(), expected);
    EXPECT_EQ(Error(error.failure()).what(), expected);
    EXPECT_EQ(with_suggestions(error.what()), expected);
}

}  // namespace
}  // namespace iapssh

#include "iapssh/tunnel/handshake.hpp"

#include "support.hpp"

namespace iapssh::tunnel {
namespace {

using namespace std::string_literals;

TEST(Handshake, FollowsAnOpeningThatArrivesByteByByte) {
    Handshake handshake;
    const auto stage_after = [&](const std::string& client, const std::string& server) {
        for (const char byte : client) handshake.from_client({&byte, 1});
        for (const char byte : server) handshake.from_server({&byte, 1});
        return handshake.stage();
    };
    const std::string kex_init = "\0\0\0\4\1\x14\x15\x1f"s;
    EXPECT_EQ(stage_after("SSH-2.0-c\r\n", ""), Stage::none);
    EXPECT_EQ(stage_after(kex_init + "\0\0\0\2\0\x1e"s, "Welcome\r\nSSH-2.0-s\r\n" + kex_init), Stage::greeted);
    EXPECT_EQ(stage_after("", "\0\0\0\2\0\x1f\0\0\0\2\0\x15"s), Stage::host_key_offered);
    EXPECT_EQ(stage_after("\0\0\0\2\0\x15\xff\xff\xff\xff"s, ""), Stage::host_key_accepted);
}

TEST(Handshake, ADropIsAnyStartOfSshdsNotice) {
    for (const char* heard : {"", "Exce", "Not allowed at this time\r\n"}) EXPECT_TRUE(may_be_a_drop(heard));
    for (const char* heard : {"S", "Exceeded nothing"}) EXPECT_FALSE(may_be_a_drop(heard));
}

}  // namespace
}  // namespace iapssh::tunnel

#include "iapssh/tunnel/close_code.hpp"
#include "iapssh/tunnel/session.hpp"
#include "support.hpp"

namespace iapssh::tunnel {
namespace {

using namespace std::string_literals;

std::string big_endian(std::uint64_t number, int size) {
    std::string bytes;
    for (; size > 0; --size, number /= 256) bytes.insert(bytes.begin(), static_cast<char>(number % 256));
    return bytes;
}

std::string data(const std::string& payload) {
    return "\0\4"s + big_endian(payload.size(), 4) + payload;
}

Session connected() {
    Session session;
    session.receive("\0\1\0\0\0\3sid"s);
    return session;
}

std::string next(Session& session) {
    std::string message;
    return session.next_message(message) ? message : "nothing";
}

TEST(Frame, EncodesToLiteralBytes) {
    std::string message = "old";
    encode_data("hi", message);
    EXPECT_EQ(message, "\0\4\0\0\0\2hi"s);
    encode_ack(0x0102030405060708, message);
    EXPECT_EQ(message, "\0\7\1\2\3\4\5\6\7\x08"s);
}

TEST(Frame, DecodesLiteralBytes) {
    EXPECT_EQ(decode("\0\2\0\0\0\1\0\0\0\xff"s).count, 0x1000000ffU);
    EXPECT_EQ(decode("\0\x63junk"s).tag, Tag::unknown);
    EXPECT_ERROR(decode("\0\4\0\0\0\3hi"s), "truncated");
    EXPECT_ERROR(decode("\0\4\0\0\x40\1"s), "oversized");
}

TEST(CloseCode, SortsEveryKnownOne) {
    for (const int code : {1000, 4009, 4010}) EXPECT_EQ(ending_of(code), Ending::finished);
    for (const int code : {1006, 4000}) EXPECT_EQ(ending_of(code), Ending::resume);
    for (const int code : {4001, 4002, 4003, 4033, 4047, 4051, 4074}) EXPECT_EQ(ending_of(code), Ending::fatal);
    for (const int code : {1011, 4005, 4013, 4999}) EXPECT_EQ(ending_of(code), Ending::unknown);
    EXPECT_EQ(ending_of(4004), Ending::reauthenticate);
}

TEST(Session, SendsNothingBeforeItIsConnected) {
    Session session;
    session.outgoing.push("early");
    EXPECT_EQ(next(session), "nothing");
    EXPECT_ERROR(session.receive(data("x")), "before it connected");
}

TEST(Session, AcknowledgesOnlyWhatWasDelivered) {
    Session session = connected();
    for (int count = 0; count < 3; ++count) session.receive(data(std::string(max_data, 'x')));
    EXPECT_EQ(next(session), "nothing");
    session.incoming.drop(32768);
    EXPECT_EQ(next(session), "\0\7\0\0\0\0\0\0\x80\0"s);
    session.incoming.drop(1);
    EXPECT_EQ(next(session), "nothing");
    session.flush_ack();
    EXPECT_EQ(next(session), "\0\7\0\0\0\0\0\0\x80\1"s);
}

TEST(Session, ResendsFromWhereTheRelaySays) {
    Session session = connected();
    session.outgoing.push("hello");
    session.receive(data("abc"));
    EXPECT_EQ(next(session), data("hello"));
    EXPECT_EQ(session.suspend(), 3U);
    EXPECT_EQ(next(session), "nothing");
    session.receive("\0\2\0\0\0\0\0\0\0\2"s);
    EXPECT_EQ(next(session), data("llo"));
    EXPECT_ERROR(session.receive("\0\7\0\0\0\0\0\0\0\6"s), "impossible");
    EXPECT_ERROR(session.receive("\0\7\0\0\0\0\0\0\0\1"s), "impossible");
}

TEST(Session, BoundsBothBuffers) {
    Session session = connected();
    session.outgoing.push(std::string(send_window, 'x'));
    EXPECT_EQ(session.outgoing.room(), 0U);
    std::size_t taken = 0;
    for (; session.can_receive(); taken += max_data) session.receive(data(std::string(max_data, 'y')));
    EXPECT_EQ(taken, receive_window);
}

TEST(SessionProperty, NoByteIsLostOrDoubledAcrossCuts) {
    std::mt19937 random(6);
    std::string stream(3'000'000, 0);
    for (char& byte : stream) byte = static_cast<char>(random());
    Session session = connected();
    std::string arrived;
    std::string message;
    for (std::size_t given = 0; arrived.size() < stream.size();) {
        const auto piece =
            std::string_view(stream).substr(given, std::min<std::size_t>(random() % 40'000, session.outgoing.room()));
        session.outgoing.push(piece);
        given += piece.size();
        if (session.next_message(message)) {
            const bool cut = random() % 10 == 0;
            arrived += message.substr(6, cut ? random() % message.size() : message.size());
            if (cut) session.suspend();
            if (cut) session.receive("\0\2"s + big_endian(arrived.size(), 8));
        }
        if (random() % 20 == 0) session.receive("\0\7"s + big_endian(arrived.size(), 8));
    }
    EXPECT_TRUE(arrived == stream);
}

}  // namespace
}  // namespace iapssh::tunnel

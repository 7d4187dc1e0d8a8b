#include "iapssh/session/forwards.hpp"

#include <future>

#include "fakes.hpp"
#include "iapssh/os/processes.hpp"
#include "iapssh/os/sockets.hpp"
#include "iapssh/session/connections.hpp"
#include "iapssh/session/mux.hpp"

namespace iapssh::session {
namespace {

using namespace std::string_literals;

TEST(ListedForwards, HaveOneSpellingAndAreKnownByTheirLocalPort) {
    const openssh::Options options = {{'o', "LocalForward=[127.0.0.1]:80 [db]:1"},
                                      {'L', "081:[::2]:1"},
                                      {'L', "081:[::2]:1"},
                                      {'o', "dynamicforward 82"},
                                      {'R', "83:db:1"},
                                      {'L', "/run/a:db:84"},
                                      {'w', "85"}};
    const Words listed = listed_forwards({openssh::Tool::ssh, options});
    EXPECT_EQ(listed,
              (Words{"-L [127.0.0.1]:80:[db]:1", "-L 081:[::2]:1", "-D 82", "-R 83:db:1", "-L /run/a:db:84", "-w 85"}));
    Words ports;
    for (const auto& forward : listed) ports.push_back(local_port_of(forward));
    EXPECT_EQ(ports, (Words{"80", "81", "82", "", "", ""}));
    EXPECT_EQ(local_port_of("15432:10.1.0.3:5432"), "15432");
}

TEST(ListedForwards, AreKnownByWhatTheyListenOn) {
    for (const std::string forward :
         {"80:a:1", "[::1]:80:[::2]:1", "*:80:a:1", "80", "localhost:80", "80:/run/s", "b:80:/run/s"}) {
        EXPECT_EQ(listener_of("-R " + forward), "80") << forward;
    }
    EXPECT_EQ(listed_forwards({openssh::Tool::ssh, {{'o', "RemoteForward 80 a:1"}}}), Words{"-R 80:a:1"});
    EXPECT_EQ(listener_of("-L /a:/b"), "/a");
    EXPECT_EQ(listener_of("-w 1:2"), "");
}

using Claims = Faked;

TEST_F(Claims, AnotherRunsPortIsRefusedButPortZeroIsNobodys) {
    const auto claim = [&](const std::string& options, int run) {
        claim_forwards(call_of(options + " vm"), web, Socket("name"), os::inspect_process(run).value(), runner,
                       deadline);
    };
    claim("-R80:a:1 -R0:a:1", os::parent_id());
    EXPECT_EQ(error_of([&] { claim("-R80:a:1 -R0:b:1 -L80:b:1", os::own_id()); }), "");
    EXPECT_ERROR(claim("-R80:b:1", os::own_id()), "is using -R 80:a:1");
}

// A master that takes a request of so many bytes, says hello and what it is given, and hangs up.
class Mux : public Scratch {
protected:
    std::future<std::string> master_says(const std::string& answer, std::size_t request_size) {
        socket().announce({.host = "web-1"});
        os::remove_path(socket().path());
        listener = os::listen_at(socket().path()).socket;
        return std::async(std::launch::async, [this, answer, request_size] {
            const os::Descriptor client = os::accept_client({listener.get()}).socket;
            std::string request;
            while (request.size() < request_size && os::can_be_read(client.get(), 10'000)) {
                request += os::read_some(client.get());
            }
            os::write_all(client.get(), hello + answer);
            return request;
        });
    }

    static Socket socket() { return Socket("name"); }

    const std::string hello = "\0\0\0\x08\0\0\0\x01\0\0\0\x04"s;
    os::Descriptor listener;
};

TEST_F(Mux, TellsARefusedChannelFromAMasterThatHasGone) {
    const std::string request = hello + "\0\0\0\x16\x10\0\0\x08\0\0\0\0\0\0\0\0\0\0\0\x02"s + "db\0\0\x15\x38\0\0"s;
    const os::Pipe client = os::make_pipe();
    for (const auto& [answer, carried] : {std::pair{"\0\0\0\x0c\x80\0\0\x06\0\0\0\0\0\0\0\x02"s, Carried::whole},
                                          {"\0\0\0\x0e\x80\0\0\x03\0\0\0\0\0\0\0\x02no"s, Carried::refused},
                                          {"\0\0\0\x0c\x80\0"s, Carried::nothing},
                                          {""s, Carried::nothing}}) {
        auto asked = master_says(answer, request.size());
        EXPECT_EQ(carry_through_master(socket(), client.read.get(), "db", 5432, -1), carried);
        EXPECT_EQ(asked.get(), request);
    }
    listener.close();
    EXPECT_EQ(carry_through_master(socket(), client.read.get(), "db", 5432, -1), Carried::nothing);
}

TEST_F(Mux, AMasterWithoutACarrierIsKnownByItsProcessOnceItIsRetired) {
    std::string alive = "\0\0\0\x0c\x80\0\0\x05\0\0\0\0"s;
    for (const int shift : {24, 16, 8, 0}) alive += static_cast<char>(os::own_id() >> shift);
    const auto asked = master_says(alive, hello.size() + 12);
    note_caller(socket(), os::parent_id());
    note_control(socket(), call_of("-O stop vm"));
    // Another master has the socket by now, and a caller of its own.
    note_caller(socket(), os::own_id());
    const auto connections = open_connections();
    ASSERT_EQ(connections.size(), 2U);
    EXPECT_FALSE(connections[0].retired);
    EXPECT_EQ(connections[1].retired.value().id, os::own_id());
    EXPECT_EQ(connections[1].master.host, "web-1");
    for (const auto& connection : connections) {
        ASSERT_EQ(connection.users.size(), 1U);
        EXPECT_EQ(connection.users[0].id, connection.retired ? os::parent_id() : os::own_id());
    }
}

}  // namespace
}  // namespace iapssh::session

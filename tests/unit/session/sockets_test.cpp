#include <set>

#include "fakes.hpp"
#include "iapssh/session/sockets.hpp"

namespace iapssh::session {
namespace {

class SocketTest : public Scratch {
protected:
    static std::string socket_for(const std::string& options, const gce::Vm& vm = {"p", "z", "n"}) {
        const auto call = call_of(options + " h");
        return Socket(gcloud::Config(gcloud::Flags(call.long_options)), call, vm).path();
    }
};

TEST_F(SocketTest, DiffersInAllThatDecidesAConnection) {
    const Words options = {"",
                           "-lother",
                           "-p2",
                           "-i/k",
                           "-A",
                           "-oStrictHostKeyChecking=no",
                           "-oStrictHostKeyChecking=yes",
                           "--account=a",
                           "--configuration=c",
                           "--impersonate-service-account=s",
                           "--ssh-key-file=/k"};
    std::set<std::string> sockets = {socket_for("", {"q", "z", "n"}), socket_for("", {"p", "y", "n"}),
                                     socket_for("", {"p", "z", "m"})};
    for (const auto& option : options) sockets.insert(socket_for(option));
    EXPECT_EQ(sockets.size(), options.size() + 3);
}

TEST_F(SocketTest, IgnoresWhatOnlyShapesASession) {
    EXPECT_EQ(socket_for("-tt -v -S/x -oControlPath=/y -oConnectTimeout=3 -oForwardAgent=no -p22 --quiet"),
              socket_for(""));
}

}  // namespace
}  // namespace iapssh::session

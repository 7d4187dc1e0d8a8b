#include "iapssh/session/sharing.hpp"

#include "fakes.hpp"
#include "iapssh/os/sockets.hpp"
#include "iapssh/session/leases.hpp"

namespace iapssh::session {
namespace {

using Sharing = Faked;

TEST_F(Sharing, OnlyWhatWouldOutliveItsClientHasAConnectionOfItsOwn) {
    for (const char* text :
         {"vm", "-A -tt vm", "vm true", "-W a:1 vm", "-S s vm", "-oControlMaster=auto -S s vm true"}) {
        EXPECT_TRUE(can_share(call_of(text), false)) << text;
    }
    for (const char* text : {"-N vm", "-f vm true", "-w0 vm", "-oSessionType=none vm",
                             "-oForkAfterAuthentication=yes vm true", "-M -S s vm true"}) {
        EXPECT_FALSE(can_share(call_of(text), false) || can_share(call_of(text), true)) << text;
    }
    for (const char* text : {"-L1:a:2 vm", "-R1:a:2 vm true", "-oControlMaster=yes -oControlPath=s vm true"}) {
        EXPECT_TRUE(!can_share(call_of(text), false) && can_share(call_of(text), true)) << text;
    }
}

TEST_F(Sharing, AControlPathStandsForOneVmAndReplacesNoFile) {
    const auto named = [&](const std::string& text, const gce::Vm& vm) {
        return NamedMaster::of(call_of(text), vm, false).value();
    };
    const std::string path = folder + "/s";
    const NamedMaster master = named("-M -S " + path + " vm", web);
    const NamedMaster other = named("-M -S " + path + " vm", {"shop-stage", web.zone, web.name});
    EXPECT_EQ(named("-oControlPath=~/s -i key vm", web).socket().name(), master.socket().name());
    EXPECT_NE(other.socket().name(), master.socket().name());

    os::write_atomically(path, "mine");
    EXPECT_ERROR(master.link(), "exists");
    master.unlink();
    EXPECT_EQ(os::read_file(path), "mine");
    os::remove_path(path);
    master.link();
    master.socket().announce({});
    os::Listener listener = os::listen_at(master.socket().path());
    EXPECT_ERROR(other.link(), "is listening");
    listener.socket.close();
    EXPECT_EQ(error_of([&] { other.link(); }), "");
}

TEST_F(Sharing, AConnectionStaysIdleBeyondAMinuteOnlyWhileMemoryLasts) {
    const Socket socket("name");
    socket.announce({});
    const os::Listener master = os::listen_at(socket.path());
    const auto seconds_it_lasts = [&](std::int64_t free_megabytes) {
        Keeper keeper(socket, Seconds(600), clock);
        int seconds = 0;
        for (; seconds < 1000 && !keeper.is_abandoned(); seconds += 5) {
            clock.sleep(Seconds(5));
            keeper.tick([&] { return os::Memory{std::int64_t{4000} << 20, free_megabytes << 20}; });
        }
        return seconds;
    };
    EXPECT_EQ(seconds_it_lasts(1100), 605);
    EXPECT_EQ(seconds_it_lasts(900), 65);
}

}  // namespace
}  // namespace iapssh::session

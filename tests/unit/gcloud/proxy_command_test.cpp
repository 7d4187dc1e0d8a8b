#include "iapssh/gcloud/proxy_command.hpp"

#include "fakes.hpp"

namespace iapssh::gcloud {
namespace {

std::string said_by(const std::string& command, const std::string& host = "h") {
    const ProxyCommand proxy = read_proxy_command(command, host, {{"P", "from-env"}});
    Words words;
    for (const auto& flag : proxy.flags) words.push_back(flag.word());
    for (const auto& [name, value] : {std::pair{"vm", proxy.vm}, {"port", proxy.port}, {"through", proxy.through}}) {
        if (!value.empty()) words.push_back(name + (":" + value));
    }
    return join(words, " ");
}

TEST(ProxyCommand, GivesPlaceAndIdentityInAnySpelling) {
    const std::string tunnel = "gcloud compute start-iap-tunnel %h %p --listen-on-stdin ";
    EXPECT_EQ(said_by(tunnel + "--project p --zone='z' --verbosity=warning --account=a"),
              "--account=a --project=p --zone=z");
    EXPECT_EQ(said_by("sh -c \"" + tunnel + "--project=$P 2>/dev/null\""), "--project=from-env");
    EXPECT_EQ(said_by("env CLOUDSDK_CORE_PROJECT=p " + tunnel), "--project=p");
    EXPECT_EQ(said_by(tunnel + "--project={{ a | b('c d') }}"), "--project={{ a | b(c d) }}");
    EXPECT_EQ(said_by("/opt/gcloud --project=p beta compute start-iap-tunnel db-1 2222"),
              "--project=p vm:db-1 port:2222");
    EXPECT_EQ(said_by("ssh -W %h:%p --project=p bastion"), "through:ssh");
    EXPECT_EQ(said_by("iapssh proxy --ssh %h %p"), "");
}

TEST(ProxyCommand, AJumpHostsZoneIsNotTheVms) {
    EXPECT_EQ(said_by("gcloud compute ssh bastion --project=p --zone=z -- -W %h:%p"), "through:bastion");
    EXPECT_EQ(said_by("gcloud compute ssh %h --project=p --zone=z -- -W localhost:22"), "--project=p --zone=z port:22");
    EXPECT_EQ(said_by("gcloud compute ssh db --project=p -- -qW [::1]:2"), "--project=p vm:db port:2");
}

}  // namespace
}  // namespace iapssh::gcloud

#include "iapssh/gcloud/proxy_command.hpp"

#include "fakes.hpp"

namespace iapssh::gcloud {
namespace {

std::string said_by(const std::string& command, const std::string& others = "h") {
    openssh::Call call = call_of(others);
    call.options.push_back({'o', "ProxyCommand " + command});
    Words words;
    for (const auto& flag : flags_of_proxy_command(call, {{"P", "from-env"}})) words.push_back(flag.word());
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
              "--project=p --the ProxyCommand's VM=db-1 --the ProxyCommand's port=2222");
    EXPECT_EQ(said_by("ssh -W %h:%p --project=p bastion"), "");
}

TEST(ProxyCommand, AJumpHostsZoneIsNotTheVms) {
    EXPECT_EQ(said_by("gcloud compute ssh bastion --project=p --zone=z -- -W %h:%p"), "--the jump host's project=p");
    EXPECT_EQ(said_by("gcloud compute ssh %h --project=p --zone=z -- -W localhost:22"),
              "--project=p --the ProxyCommand's port=22 --zone=z");
    EXPECT_EQ(said_by("gcloud compute ssh db --project=p -- -qW [::1]:2"),
              "--project=p --the ProxyCommand's VM=db --the ProxyCommand's port=2");
}

TEST(ProxyCommand, WhatOnlyAShellKnowsIsLookedUpOrRefused) {
    const std::string tunnel = "gcloud compute start-iap-tunnel %h %p ";
    EXPECT_EQ(said_by(tunnel + "--zone=$(gcloud compute instances list --project=other --format='value(zone)')"), "");
    EXPECT_EQ(said_by(tunnel + "--project=$(gcloud config get-value project)"), "");
    EXPECT_ERROR(said_by(tunnel + "--project=`cat project`"), "gives --project as `cat project`");
    EXPECT_ERROR(said_by(tunnel + "--project=$UNSET"), "cannot work out");
    EXPECT_EQ(said_by(tunnel + "--project=$UNSET", "--project=p h"), "");
}

}  // namespace
}  // namespace iapssh::gcloud

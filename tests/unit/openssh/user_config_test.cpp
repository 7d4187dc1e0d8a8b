#include "iapssh/openssh/user_config.hpp"

#include "fakes.hpp"

namespace iapssh::openssh {
namespace {

// With the real ssh.
class UserConfig : public Faked {
protected:
    void SetUp() override {
        Faked::SetUp();
        runner.on(" -G ", [](auto& command, auto& options) { return os::Runner().run(command, options); });
    }
    void config_is(const std::string& text) { os::write_atomically(folder + "/config", text); }
    Call added(const std::string& call, const std::string& second_name = "") {
        return configured(call_of("-F " + folder + "/config " + call), second_name, runner);
    }
    std::string said(const std::string& call) {
        Words values;
        for (const auto& option : added(call).options) values.push_back(*option.value);
        return join(values, "; ");
    }
};

TEST_F(UserConfig, StartsNoProcessForOptionsThatOpenSshAloneActsOn) {
    config_is(
        "Host github\n User git\nHost *\n ServerAliveInterval 60\n SendEnv LANG\nMatch exec true\n Compression yes");
    EXPECT_EQ(said("web-1"), "");
    EXPECT_TRUE(runner.ran.empty());
}

TEST_F(UserConfig, AsksOnceForAllHostsThatTheSamePatternsFit) {
    config_is("Host web-* !web-2\n ForwardAgent yes\nHost WEB-4\n Port 2\nHost *\n ProxyCommand x %h");
    for (const char* host : {"web-1", "web-3", "web-5"}) EXPECT_EQ(said(host), "ForwardAgent=yes; ProxyCommand=x %h");
    EXPECT_EQ(runner.ran.size(), 1U);
    EXPECT_EQ(said("web-2"), "ProxyCommand=x %h");
    EXPECT_EQ(said("WEB-4"), "Port=2; ProxyCommand=x %h");
    EXPECT_EQ(said("web-4"), "ForwardAgent=yes; ProxyCommand=x %h");
}

TEST_F(UserConfig, NoAnswerServesAnotherHostThatItMayNotFit) {
    for (const char* text : {"HostName %h-vm", "Match host a\n Port 2", "Host *\n RemoteCommand echo %h"}) {
        config_is(text);
        EXPECT_NE(said("a"), said("b")) << text;
    }
}

TEST_F(UserConfig, AnAnswerThatACommandOrAVariableDecidesIsNotKept) {
    os::write_atomically(folder + "/more", "Host *\n HostName web-2");
    config_is("Match !exec \"test -z $STAGE\"\n Include " + folder + "/more");
    EXPECT_EQ(said("web-1"), "");
    set("STAGE", "1");
    EXPECT_EQ(said("web-1"), "HostName=web-2");
    config_is("IdentityAgent /${STAGE}");
    EXPECT_EQ(said("web-1"), "IdentityAgent=/1");
    set("STAGE", "2");
    EXPECT_EQ(said("web-1"), "IdentityAgent=/2");
}

TEST_F(UserConfig, SshReadsTheOptionsAsItReadTheLines) {
    config_is(
        "DynamicForward 1081\nLocalForward 8080 localhost:80\nLocalForward 127.0.0.1:8081 /run/db\nLocalForward /tmp/l "
        "[::1]:80\n"
        "RemoteForward 1080\nRemoteForward 9 h:9\nRemoteCommand date +%%s \"a  b\"\n"
        "IdentityFile \"~/a key\"\nCertificateFile /c\nForwardAgent /agent\nForwardX11 yes\nTunnel yes\nUser bob\n"
        "Port 2\nSessionType none\nControlPersist 5m\nStrictHostKeyChecking no\nProxyJump a@gate:2");
    Call typed = added("web-1");
    EXPECT_EQ(forwards_of(typed).size(), 7U);
    typed.options.push_back({'F', "none"});
    EXPECT_EQ(effective_options(typed, runner), effective_options(call_of("-F " + folder + "/config web-1"), runner));
}

TEST_F(UserConfig, OfTwoNamesTheOneWithARouteOfItsOwnCounts) {
    config_is(
        "Host db\n ForwardAgent yes\nHost 10.0.0.2\n ProxyCommand stage\nHost 10.0.0.3\n Port 2\nHost *\n ProxyCommand "
        "prod");
    EXPECT_EQ(host_of(added("db", "10.0.0.2")), "10.0.0.2");
    EXPECT_EQ(host_of(added("db", "10.0.0.3")), "db");
    EXPECT_EQ(host_of(added("web", "10.0.0.3")), "10.0.0.3");
    EXPECT_EQ(host_of(added("web", "10.0.0.4")), "10.0.0.4");
    config_is("Port 2");
    EXPECT_EQ(host_of(added("web", "10.0.0.4")), "web");
}

TEST_F(UserConfig, FilesThatIncludeEachOtherAreRefusedAtOnce) {
    config_is("Host other\n Include " + folder + "/config " + folder + "/config " + folder + "/config");
    EXPECT_PRED2(contains, error_of([&] { added("web-1"); }), "config includes itself");
}

TEST_F(UserConfig, ABlockThatIapsshWroteGivesNoLogin) {
    const std::string proxy = "iapssh proxy --ssh " + web.path() + " 2";
    config_is("Host web-1\n ProxyCommand " + proxy +
              "\n User deploy\n Port 2\n IdentityFile /k\n HostKeyAlias compute.7");
    EXPECT_EQ(said("web-1"), "ProxyCommand=" + proxy);
}

}  // namespace
}  // namespace iapssh::openssh

#include "iapssh/gcloud/proxy_command.hpp"

#include "fakes.hpp"

namespace iapssh::gcloud {
namespace {

const std::string tunnel = "gcloud compute start-iap-tunnel %h %p --listen-on-stdin ";

std::string said_by(const std::string& command) {
    const ProxyCommand proxy = read_proxy_command(
        command, {"h", "typed"},
        {{"P", "from-env"}, {"SDK", "/my sdk"}, {"FLAG", "--project=p"}, {"TWO", "z --project=p"}, {"NONE", ""}});
    Words words;
    for (const auto& flag : proxy.flags) words.push_back(flag.word());
    for (const auto& [name, value] : {std::pair{"vm", proxy.vm},
                                      {"port", proxy.port},
                                      {"through", proxy.through},
                                      {"own", proxy.own_project},
                                      {"unknown", proxy.unknown}}) {
        if (!value.empty()) words.push_back(name + (":" + value));
    }
    return join(words, " ");
}

void check(const std::vector<std::pair<std::string, std::string>>& cases, const std::string& prefix = "") {
    for (const auto& [command, expected] : cases) EXPECT_EQ(said_by(command), prefix + expected) << command;
}

TEST(ProxyCommand, GivesPlaceAndIdentityInAnySpelling) {
    check({
        {tunnel + "--project p --zone='z' --verbosity=warning -q --account=a", "--account=a --project=p --zone=z"},
        {"sh -c \"" + tunnel + "--project=$P 2>/dev/null\"", "--project=from-env"},
        {"/bin/bash -lc \"exec " + tunnel + "--project=\\\"p\\\" 2>> log\"", "--project=p"},
        {"env CLOUDSDK_CORE_PROJECT=p LC_ALL=C " + tunnel, "--project=p"},
        {"CLOUDSDK_CORE_PROJECT=p " + tunnel + "--project=q --project=r", "--project=r"},
        {tunnel + "--project={{ a | b('c d') }} --verbosity={{ v | d }}", "--project={{ a | b('c d') }}"},
        {tunnel + "--zone=$(gcloud compute instances list --format='value(zone)' --filter=name=$P)",
         "--zone=$(gcloud compute instances list --format='value(zone)' --filter=name=from-env)"},
        {"/opt/gcloud --project=p beta compute start-iap-tunnel db-1 2222", "--project=p vm:db-1 port:2222"},
        {"/usr/bin/python3 -S /usr/lib/sdk/lib/gcloud.py compute start-iap-tunnel db-1 %p", "vm:db-1"},
        {"timeout 8h \"$SDK/bin/gcloud\" compute start-iap-tunnel %h-$P %p", "vm:h-from-env"},
        {"gcloud compute start-iap-tunnel %n %p", "vm:typed"},
        {"gcloud compute start-iap-tunnel %h {{ ansible_port | d(22) }}", ""},
        {"ssh -W %h:%p --project=p bastion", "through:ssh"},
        {"~/bin/gcloud-proxy.sh %h %p", "through:gcloud-proxy.sh"},
    });
}

TEST(ProxyCommand, NamesTheFirstWordThatIsNotUnderstood) {
    check(
        {
            {tunnel + "$STAGE", "$STAGE"},
            {tunnel + "$FLAG", "$FLAG"},
            {tunnel + "$NONE", "$NONE"},
            {tunnel + "--zone=$TWO", "$TWO"},
            {tunnel + "--verbosity=$TWO", "$TWO"},
            {tunnel + "--verbosity=$(cat more)", "--verbosity=$(cat more)"},
            {tunnel + "$(cat flags) --zone=z", "$(cat flags)"},
            {tunnel + "`cat flags`", "`cat flags`"},
            {tunnel + "{{ flags | join(' ') }}", "{{ flags | join(' ') }}"},
            {tunnel + "{% if a %}--project=p{% endif %}", "{% if a %}--project=p{% endif %}"},
            {tunnel + "--flags-file=stage.yml", "--flags-file=stage.yml"},
            {tunnel + "--network-interface=nic1", "--network-interface=nic1"},
            {tunnel + "--$P=x", "--$P=x"},
            {"gcloud $STAGE compute start-iap-tunnel %h %p", "gcloud $STAGE compute"},
            {"gcloud compute start-iap-tunnel $STAGE %h %p", "$STAGE"},
            {"gcloud compute start-iap-tunnel $(echo %h | cut -d. -f1) %p", "$(echo %h | cut -d. -f1)"},
            {"gcloud compute start-iap-tunnel %r %p", "%r"},
            {"gcloud compute start-iap-tunnel %h $PORT", "$PORT"},
            {"sh -c '" + tunnel + "|| " + tunnel + "--project=p'", "||"},
            {"sh -c '. ./stage.env; " + tunnel + "'", "."},
            {"sh -c '" + tunnel + "\"$@\"' sh --project=p", "sh"},
            {"env CLOUDSDK_CONFIG=/stage " + tunnel, "CLOUDSDK_CONFIG="},
            {"env CLOUDSDK_AUTH_ACCESS_TOKEN=secret " + tunnel, "CLOUDSDK_AUTH_ACCESS_TOKEN="},
            {"env -u CLOUDSDK_CORE_PROJECT " + tunnel, "-u"},
            {"sudo -u stage " + tunnel, "sudo"},
            {"ssh gate " + tunnel, "ssh"},
            {"gcloud-stage compute start-iap-tunnel %h %p", "gcloud-stage"},
            {"gcloud workstations start-tcp-tunnel %h %p", "gcloud workstations start-tcp-tunnel"},
            {"gcloud alpha compute tpus tpu-vm ssh %h -- -W localhost:22", "gcloud alpha compute tpus"},
            {"gcloud cloud-shell ssh --ssh-flag='-W %h:%p'", "gcloud cloud-shell ssh"},
            {"gcloud compute ssh %h --container=app -- -W localhost:22", "--container=app"},
            {"gcloud compute ssh %h -- -J gate -W localhost:22", "-J gate"},
            {"gcloud compute ssh %h -- -W $FAR:22", "$FAR"},
            {"gcloud compute ssh %h --command='docker exec -i app nc localhost 22'", "docker"},
            {"gcloud compute ssh %h -- nc -x proxy:1080 localhost 22", "-x"},
        },
        "unknown:");
}

TEST(ProxyCommand, AJumpHostsZoneIsNotTheVms) {
    check({
        {"gcloud compute ssh bastion --project=p --zone=z -- -W %h:%p", "through:bastion"},
        {"gcloud compute ssh %r@bastion --tunnel-through-iap -- nc -q0 db 2", "vm:db port:2 through:bastion"},
        {"gcloud compute ssh %h --project=p --zone=z -- -W localhost:22", "--project=p --zone=z port:22"},
        {"gcloud compute ssh db --project=p -- -o LogLevel=error -qW [::1]:2", "--project=p vm:db port:2"},
    });
}

TEST(ProxyCommand, IapsshsOwnIsReadToo) {
    check({
        {"iapssh proxy --ssh %h %p", ""},
        {"iapssh proxy db-1 2222 --project=p", "vm:db-1 port:2222 own:p"},
        {"iapssh proxy db-1.us-east1-b.shop %p", "vm:db-1 own:shop"},
        {"iapssh proxy --zone=us-east1-c %h %p", "through:iapssh --zone=us-east1-c"},
        {"env IAPSSH_PROJECT=p iapssh proxy %h %p", "through:iapssh"},
        {"env CLOUDSDK_CONFIG=/a/gcloud /bin/iapssh proxy --ssh --account=a "
         "projects/shop/zones/us-east1-b/instances/db 22",
         "own:shop"},
    });
}

}  // namespace
}  // namespace iapssh::gcloud

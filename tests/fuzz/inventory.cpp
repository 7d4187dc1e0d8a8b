// What ansible-inventory, gcloud and sshd send, and the cache made of it.
#include "base/record.hpp"
#include "fuzz.hpp"
#include "iapssh/gce/metadata_keys.hpp"
#include "iapssh/login/login.hpp"
#include "iapssh/resolve/host.hpp"
#include "iapssh/resolve/index.hpp"
#include "iapssh/tunnel/handshake.hpp"

using namespace iapssh;

void fuzz(const std::string& input) {
    tunnel::Handshake().from_server("SSH-\n" + input);
    record::decode<login::Login>(record::seal(split(input, '\n')));
    gce::metadata_key_expiry(input, "a", "b");
    gce::with_key(input, {"a", "b", "c"}, 0);
    static_cast<void>(resolve::Index(input).find("a"));
    const std::string listing =
        input.starts_with('{') ? input : R"({"_meta":{"hostvars":{"h":{"zone":")" + input + "\"}}}}";
    resolve::Index::Table table;
    for (const auto& variables : ansible::parse_hosts(listing)) {
        const auto host = resolve::make_host(variables);
        for (const auto& alias : resolve::aliases_of(variables, host)) table[alias].push_back(host);
    }
    const std::string bytes = resolve::Index::serialize(table, {});
    for (const auto& [key, hosts] : table) {
        require(record::encode(resolve::Index(bytes).find(key).value()) == record::encode(hosts));
    }
}

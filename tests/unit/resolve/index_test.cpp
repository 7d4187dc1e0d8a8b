#include "iapssh/resolve/index.hpp"
#include "base/record.hpp"
#include "support.hpp"

namespace iapssh::resolve {
namespace {

Index::Table table_of(int count) {
    Index::Table table;
    for (int number = 0; number < count; ++number) {
        table["h" + std::to_string(number)] = {{std::to_string(number)}};
    }
    return table;
}

std::string text_of(const std::optional<std::vector<Host>>& hosts) {
    return record::encode(hosts);
}

TEST(Index, FindsEveryKeyAndNoOther) {
    for (const int count : {0, 1, 2, 100}) {
        const auto table = table_of(count);
        const std::string bytes = Index::serialize(table, {});
        const Index index(bytes);
        for (const auto& [key, records] : table) EXPECT_EQ(text_of(index.find(key)), text_of(records));
        for (const char* key : {"", "h", "h10x", "z"}) EXPECT_TRUE(index.find(key).value().empty());
        EXPECT_EQ(index.read_all().value().size(), table.size());
    }
}

TEST(Index, DamageNeverPassesForAnAnswer) {
    const auto table = table_of(5);
    const std::string bytes = Index::serialize(table, {});
    for (std::size_t at = 0; at < bytes.size(); ++at) {
        EXPECT_FALSE(Index(std::string_view(bytes).substr(0, at)).header());
        std::string damaged = bytes;
        damaged[at] ^= 1;
        for (const auto& [key, records] : table) {
            EXPECT_EQ(text_of(Index(damaged).find(key).value_or(records)), text_of(records));
        }
    }
}

TEST(Host, AddressesMatchInAnySpelling) {
    const ansible::HostVars host{.name = "a", .ansible_host = {"ansible_host", "ada@fd20:0::01"}};
    EXPECT_EQ(aliases_of(host, make_host(host)), (Words{"a", Host::lookup_key("FD20::1")}));
}

}  // namespace
}  // namespace iapssh::resolve

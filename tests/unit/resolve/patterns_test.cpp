#include "iapssh/resolve/patterns.hpp"

#include "support.hpp"

namespace iapssh::resolve {
namespace {

std::string terms_in(const Words& words) {
    Words shown;
    for (const Term& term : parse_patterns(words)) {
        const char* role = term.role == Term::Role::wanted ? "" : term.role == Term::Role::required ? "and " : "not ";
        shown.push_back(role + term.text + (term.user.empty() ? "" : " as " + term.user));
    }
    return join(shown, "; ");
}

std::string names_taken_by(const std::string& text) {
    const std::vector<Host> hosts = {{.name = "web-1", .groups = {"web", "blue"}},
                                     {.name = "web-2", .groups = {"web"}},
                                     {.name = "blue", .groups = {"ungrouped"}},
                                     {.name = "db", .groups = {"db"}}};
    const Meaning meaning = meaning_of({text}, hosts);
    Words names;
    for (const Host& host : hosts) {
        if (takes_by_name({text}, meaning, host)) names.push_back(host.name);
    }
    return join(names, " ");
}

TEST(Patterns, JoinNarrowAndExcludeAsAnsiblesDo) {
    const std::vector<std::pair<Words, std::string>> cases = {
        {{}, "all"},
        {{"web:&blue"}, "web; and blue"},
        {{"!blue"}, "all; not blue"},
        {{"a b", "!w*"}, "a; b; not w*"},
        {{"blue, db"}, "blue; db"},
        {{"ada@fd00::1"}, "fd00::1 as ada"},
        {{"all,!fd00::1"}, "all; not fd00::1"},
        {{"a:ada@b"}, "a; b as ada"},
        {{"web-[[:digit:]]:!web-1"}, "web-[[:digit:]]; not web-1"},
        {{"role=web,!tier=canary"}, "role=web; not tier=canary"},
        {{"all:!db-1.europe-west1-b.shop-prod"}, "all; not db-1.europe-west1-b.shop-prod"}};
    for (const auto& [words, terms] : cases) EXPECT_EQ(terms_in(words), terms);
}

TEST(Patterns, RefuseWhatIsEmptyOrNotUnderstood) {
    for (const char* word : {"", " , ", "all:!", "web:&", ":!db", "web,", "all:! db", "ada@", "all:!fd00::1"}) {
        EXPECT_ERROR(parse_patterns({word}), "the empty part") << word;
    }
    const Dictionary cases = {{"all:!~db", "regular expression"},
                              {"web-[^1]", "regular expression"},
                              {"all:!db[0:1]", "subscripts"},
                              {"a,b:!c", "joins in two ways"},
                              {"all:!ada@db", "follows no user"},
                              {"@retry", "follows no user"},
                              {"role=web,tier=canary", "'role=web:&tier=canary' for both, or 'role=web:tier=canary'"}};
    for (const auto& one : cases) EXPECT_ERROR(parse_patterns({one.first}), one.second);
}

TEST(Patterns, MeanWhatTheyDoToAnsibleOrAreRefused) {
    const Dictionary taken = {{"web", "web-1 web-2"}, {"db", "db"},          {"web-[12]", "web-1 web-2"},
                              {"b*", "web-1 blue"},   {"ungrouped", "blue"}, {"*", "web-1 web-2 blue db"}};
    for (const auto& [text, names] : taken) EXPECT_EQ(names_taken_by(text), names) << text;
    const Dictionary refused = {{"web[0]", "subscripts"}, {"w*[-1]", "subscripts"},    {"all[1-2]", "subscripts"},
                                {"a*", "group 'all'"},    {"u*", "group 'ungrouped'"}, {"blue", "a host and a group"}};
    for (const auto& one : refused) EXPECT_ERROR(names_taken_by(one.first), one.second);
}

// Among web-0 to web-12, web-01 to web-03, and db-1 to db-3.
std::string numbers_taken_by(const std::string& text) {
    Words names = {"web-01", "web-02", "web-03", "db-1", "db-2", "db-3"};
    for (int number = 0; number <= 12; ++number) names.push_back("web-" + std::to_string(number));
    Term term = parse_patterns({text}).front();
    const auto taken = [&] {
        Words found;
        for (const auto& name : names) {
            if (term.fits(name)) found.push_back(after_last(name, '-'));
        }
        return found;
    };
    settle_brackets(term, taken);
    return join(taken(), " ");
}

TEST(Patterns, ReadNumbersAsClushDoes) {
    const Dictionary taken = {{"web-[10-12]", "10 11 12"},
                              {"web-[8-11]", "8 9 10 11"},
                              {"web-[1-3]", "1 2 3"},
                              {"web-[1,3,10-11]", "1 3 10 11"},
                              {"web-[01-02]", "01 02"},
                              {"web-[02,2]", "02 2"},
                              {"web-[09-11]", "10 11"},
                              {"web-[2-12/5]", "2 7 12"},
                              {"web-[11]", "11"},
                              {"web-[12,]", "12"},
                              {"web-[1,2]", "1 2"},
                              {"web-1[0-1]", "10 11"},
                              {"web-[0-1][2-3]", "02 03 12"},
                              {"w*-[9-10]", "9 10"},
                              {"web-[11-999999999999]*", "11 12"},
                              {"db-[10-12]", ""},
                              {"db-[1-10]", "1 2 3"},
                              {"db-[1-35]", "1 2 3"},
                              {"db-[12]", "1 2"},
                              {"db-[31]", "1 3"},
                              {"db-[2-9.]", "2 3"},
                              {"db-[!1]", "2 3"},
                              {"web-[13-5]", "1 3 4 5"},
                              {"web-[1-35-6]", "1 2 3 5 6"}};
    for (const auto& [text, numbers] : taken) EXPECT_EQ(numbers_taken_by(text), numbers) << text;
    const Dictionary refused = {
        {"web-[12]", "means 12 to clush and pdsh, and 1, 2 to the shell. Write [12,] for the first, or [1,2] for"},
        {"web-[1-35]", "Write [1-35,] for the first, or [1-3,5] for"},
        {"db-[12-34]", "means no host to clush"},
        {"web-[12-10]", "no range"},
        {"web-[3-1]", "no range"},
        {"web-[10-]", "no range"},
        {"web-[10..12]", "no range"},
        {"web-[1,,2]", "no range"},
        {"web-[1-9/0]", "no range"},
        {"web-[10-99999999999999999999]", "no range"}};
    for (const auto& one : refused) EXPECT_ERROR(numbers_taken_by(one.first), one.second) << one.first;
    EXPECT_EQ(terms_in({"web-[1,3]:!db-[2,4]", "a[1,2],b"}), "web-[1,3]; not db-[2,4]; a[1,2]; b");
}

TEST(Patterns, AreToldFromHosts) {
    for (const char* word : {"role=web", "web-*", "a:b", "a,b", "web:&blue"}) EXPECT_TRUE(is_pattern(word)) << word;
    for (const char* word : {"web-1", "fd00::1", "a;b=c", "-o=x", "db.europe-west1-b.example.com:shop-prod"}) {
        EXPECT_FALSE(is_pattern(word)) << word;
    }
}

}  // namespace
}  // namespace iapssh::resolve

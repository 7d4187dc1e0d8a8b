#pragma once

#include <sys/stat.h>

#include "iapssh/gcloud/credentials.hpp"
#include "iapssh/openssh/intent.hpp"
#include "key_lines.hpp"
#include "support.hpp"

// Stand-ins for the three seams: the clock, child processes and HTTP.
namespace iapssh {

// Time passes only by sleeping.
class FakeClock final : public Clock {
public:
    [[nodiscard]] Steady::time_point now() const override { return Steady::time_point(slept); }
    [[nodiscard]] std::int64_t unix_nanoseconds() const override {
        return start_ + std::chrono::nanoseconds(slept).count() + ++ticks_;
    }
    void sleep(Milliseconds time) override {
        slept += time;
        if (meanwhile) meanwhile();
    }

    Milliseconds slept{0};
    std::function<void()> meanwhile;  // what other processes do

private:
    std::int64_t start_ = Clock().unix_nanoseconds();
    mutable std::int64_t ticks_ = 0;
};

class FakeRunner final : public os::Runner {
public:
    using Answer = std::function<os::RunResult(const os::Command&, const os::RunOptions&)>;

    // For the commands that hold these words. The latest rule wins.
    void on(const std::string& words, Answer answer) { rules_.emplace(rules_.begin(), words, std::move(answer)); }
    void on(const std::string& words, const os::RunResult& result) {
        on(words, [result](auto&, auto&) { return result; });
    }
    [[nodiscard]] long count(const std::string& words) const {
        return std::count_if(ran.begin(), ran.end(), [&](const std::string& line) { return contains(line, words); });
    }

    os::RunResult run(const os::Command& command, const os::RunOptions& options) override {
        ran.push_back(join(command.argv, " "));
        for (const auto& [words, answer] : rules_) {
            if (contains(ran.back(), words)) return answer(command, options);
        }
        ADD_FAILURE() << "unexpected: " << ran.back();
        return {1};
    }

    Words ran;

private:
    std::vector<std::pair<std::string, Answer>> rules_;
};

class FakeHttp final : public net::Http {
public:
    net::Reply send(const net::Request& request, const Deadline& /*deadline*/) override {
        if (meanwhile) meanwhile(request);
        for (const auto& [ending, reply] : replies) {
            if (request.to.target.substr(0, request.to.target.find('?')).ends_with(ending)) return reply;
        }
        return {404, "{}"};
    }

    std::map<std::string, net::Reply> replies;           // by the end of the path
    std::function<void(const net::Request&)> meanwhile;  // sees each request first, and may change the replies
};

inline openssh::Call call_of(const std::string& text, openssh::Tool tool = openssh::Tool::ssh) {
    return openssh::parse(tool, split_list(text, " "), [](auto&) { return false; });
}

inline std::string instance_json(const gce::Vm& vm, const std::string& status = "RUNNING",
                                 const std::string& more = "") {
    return R"({"id": "7", "selfLink": ")" + vm.path() + R"(", "status": ")" + status + '"' + more + "}";
}

// A user with a key, whose gcloud, Ansible and Google are fakes.
class Faked : public Scratch {
protected:
    void SetUp() override {
        Scratch::SetUp();
        for (const char* program : {"/gcloud", "/ansible-inventory"}) os::write_atomically(folder + program, "", 0700);
        set("PATH", folder + ":/usr/bin:/bin");
        set("LOGNAME", "ada");
        set("CLOUDSDK_CORE_ACCOUNT", "ada@example.com");
        os::make_folders(folder + "/.ssh");
        os::write_atomically(folder + "/.ssh/google_compute_engine", "private");
        os::write_atomically(folder + "/.ssh/google_compute_engine.pub", keyed("<KEY> ada"));
    }

    const gce::Vm web{"shop-prod", "europe-west1-b", "web-1"};
    FakeClock clock;
    FakeRunner runner;
    FakeHttp http;
    Deadline deadline{clock, Seconds(10)};
};

}  // namespace iapssh

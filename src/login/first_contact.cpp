#include "iapssh/login/first_contact.hpp"

#include "base/record.hpp"
#include "iapssh/login/keys.hpp"

namespace iapssh::login {
namespace {

constexpr std::int64_t arrival_seconds = 60;  // as long as gcloud itself waits
constexpr std::int64_t settled_seconds = 300;
constexpr const char* job_key_lifetime = "6h";
// Quotas refill each minute, and others draw on them too.
constexpr std::int64_t burst_answers = 10;
constexpr std::int64_t burst_seconds = 120;

}  // namespace

// Times are in seconds since 1970.
struct FirstContact::State {
    std::int64_t settled_until = 0;
    std::int64_t last_written = 0;
    std::int64_t first_answer = 0;
    std::int64_t last_answer = 0;
    std::int64_t answers_in_a_row = 0;
    bool has_worked = false;
    std::int64_t expires = 0;
};

FirstContact::FirstContact(const gcloud::Config& config, const openssh::Call& call, const gce::Vm& vm,
                           Deadline& deadline)
    : config_(config),
      deadline_(deadline),
      turn_name_(digest({vm.project, public_key(config.key_file())})),
      name_(digest({turn_name_, config.identity(), requested_login(config, call).user,
                    join(config.flags().words({gcloud::Reach::login}), " ")})) {}

FirstContact::State FirstContact::read() const {
    return record::decode<State>(store_.get(name_)).value_or(State{});
}

FirstContact::State FirstContact::update(const std::function<void(State&)>& change) const {
    const os::Lock lock = os::lock("key-" + name_, deadline_);
    State state = read();
    change(state);
    store_.put(name_, record::encode(state));
    return state;
}

os::Lock FirstContact::take_turn(const std::function<bool()>& in_place) const {
    if (in_place()) return {};
    os::Lock turn = os::lock("turn-" + turn_name_, deadline_);
    if (in_place()) turn.release();
    return turn;
}

bool FirstContact::is_settled() const {
    return read().settled_until > now();
}

void FirstContact::note_answer(const Login& login, bool key_may_be_new) const {
    update([&](State& state) {
        // One write may have gone to a single VM. After two, either the project has the key or its VMs keep their own.
        const bool second_write = state.last_written + settled_seconds > now();
        if (!login.new_key || second_write) state.settled_until = now() + settled_seconds;
        if (login.new_key) state.last_written = now();
        state.answers_in_a_row = state.last_answer + burst_seconds > now() ? state.answers_in_a_row + 1 : 1;
        state.last_answer = now();
        if (key_may_be_new && state.first_answer == 0) state.first_answer = now();
    });
}

void FirstContact::note_login() const {
    if (!key_has_worked()) update([](State& state) { state.has_worked = true; });
}

bool FirstContact::is_in_burst() const {
    const State state = read();
    return state.answers_in_a_row >= burst_answers && state.last_answer + burst_seconds > now();
}

bool FirstContact::key_has_worked() const {
    return read().has_worked;
}

bool FirstContact::key_may_be_on_its_way() const {
    const State state = read();
    return std::max(state.last_written, state.has_worked ? 0 : state.first_answer) + arrival_seconds > now();
}

FirstContact::KeyFlags FirstContact::key_flags(bool may_expire) const {
    gcloud::Flags given = config_.flags();
    const std::string expiration = given.value("ssh-key-expiration");
    const bool by_default = may_expire && expiration.empty() && given.value("ssh-key-expire-after").empty() &&
                            is_job_key(config_.key_file());
    if (by_default) given.add({"ssh-key-expire-after", job_key_lifetime});
    KeyFlags flags{given.words({gcloud::Reach::login}), std::nullopt, std::nullopt, by_default};
    if (given.value("ssh-key-expire-after").empty()) {
        flags.expires = expiration.empty() ? gce::never : parse_time(expiration);
    }
    const auto lifetime = parse_duration(given.value("ssh-key-expire-after"));
    if (!lifetime) return flags;
    const std::int64_t half = lifetime->count() / 2;
    const State shared = update([&](State& state) {
        if (state.expires > now() + half) return;
        state.expires = now() + lifetime->count();
        state.settled_until = 0;
    });
    for (auto& flag : flags.words) {
        if (flag.starts_with("--ssh-key-expire-after")) flag = "--ssh-key-expiration=" + format_utc(shared.expires);
    }
    flags.renewed_at = shared.expires - half;
    flags.expires = shared.expires;
    return flags;
}

}  // namespace iapssh::login

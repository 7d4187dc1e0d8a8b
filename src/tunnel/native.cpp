// The tunnel that iapssh carries itself: a client of the IAP relay.
#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/gce/refusals.hpp"
#include "iapssh/net/websocket.hpp"
#include "iapssh/tunnel/close_code.hpp"
#include "iapssh/tunnel/session.hpp"
#include "tunnel/local_end.hpp"

namespace iapssh::tunnel {
namespace {

constexpr const char* subprotocol = "relay.tunnel.cloudproxy.app";

constexpr Seconds close_timeout{10};
// With the 15 s in which a silent link is noticed and one last handshake, a dead tunnel ends within a minute.
constexpr Seconds resume_window{30};
// The relay has no half-close. After the end of input, an answer gets this long to start or to go on.
constexpr Seconds linger{1};
constexpr Seconds linger_for_ack{10};
constexpr Milliseconds tick{200};

class Pump {
public:
    Pump(const gce::Client& client, Stream& stream, Deadline& deadline)
        : client_(client), credentials_(client.credentials()), stream_(stream), deadline_(deadline) {}

    void connect() {
        const gce::Vm& vm = stream_.vm;
        const net::Pairs query = {{"project", vm.project},  {"port", std::to_string(stream_.port)},
                                  {"newWebsocket", "True"}, {"zone", vm.zone},
                                  {"instance", vm.name},    {"interface", "nic0"}};
        token_ = credentials_.token("", deadline_);
        if (open("connect", query, deadline_)) return;
        if (wants_new_token()) {
            token_ = credentials_.token(token_, deadline_);
            if (open("connect", query, deadline_)) return;
        }
        const auto [code, reason] = *link_->closed();
        if (auto refusal = gce::tunnel_refusal(code, stream_.port, credentials_.principal())) throw std::move(*refusal);
        if (wants_new_token()) throw gce::login_expired(credentials_.principal());
        throw Error(sformat("the relay closed the tunnel before it connected ({}: {})", code, reason), "Try again",
                    ending_of(code) == Ending::fatal ? Fault::unsupported : Fault::network);
    }

    void carry() {
        local_.emplace(io_, session_, stream_);
        local_->connected();
        while (carry_on_link()) {
            const auto [code, reason] = *link_->closed();
            if (ending_of(code) == Ending::finished) break;
            if (ending_of(code) == Ending::fatal) {
                local_->deliver_rest();
                throw ended_by_relay();
            }
            log::info(sformat("resuming the tunnel ({}: {})", code, reason));
            if (!resume()) break;
        }
        local_->deliver_rest();
        if (!stream_.committed && !hung_up()) throw turned_away();
    }

private:
    [[nodiscard]] bool hung_up() const { return stream_.hung_up; }

    [[nodiscard]] bool wants_new_token() const {
        return link_ && link_->closed() && ending_of(link_->closed()->code) == Ending::reauthenticate;
    }

    [[nodiscard]] Error ended_by_relay() const {
        const auto& [code, reason] = *link_->closed();
        if (code == net::Link::message_too_big) return {"the relay sent an oversized frame", "Use tunnel = gcloud"};
        return {sformat("the relay ended the tunnel ({}: {})", code, reason), "Try again"};
    }

    // True once the session is open on a new link; false if the relay closed that link first.
    bool open(const std::string& verb, const net::Pairs& query, Deadline& deadline) {
        const auto upgrade = [&] {
            net::Request request = client_.relay_request(verb, query, token_);
            request.headers.emplace_back("Origin", "bot:iap-tunneler");
            request.headers.emplace_back("Sec-WebSocket-Protocol", subprotocol);
            return net::open_link(io_, request, deadline);
        };
        link_.reset();
        net::Upgrade answer = upgrade();
        if (answer.status == 401) {
            const std::string rejected = std::exchange(token_, credentials_.token(token_, deadline));
            if (token_ != rejected) answer = upgrade();
        }
        if (answer.status == 401) throw gce::login_expired(credentials_.principal());
        if (answer.status == 403) throw *gce::tunnel_refusal(4033, stream_.port, credentials_.principal());
        if (!answer.link || (!answer.subprotocol.empty() && answer.subprotocol != subprotocol)) {
            throw Error(sformat("the relay's handshake is not the one expected (HTTP {})", answer.status), "Try again",
                        answer.status == 429 || answer.status >= 500 ? Fault::network : Fault::unsupported);
        }
        link_ = std::move(answer.link);
        const auto opened = Steady::now();
        while (!session_.is_open()) {
            deadline.check("the relay");
            if (const auto message = link_->read()) {
                session_.receive(*message);
            } else if (link_->closed()) {
                return false;
            } else if (hung_up() || (local_ && Steady::now() - opened > Seconds(5))) {
                throw Error("the relay did not confirm the tunnel", "Try again", Fault::network);
            } else {
                io_.run_one_for(tick);
            }
        }
        return true;
    }

    // True when the link has closed; false when this side has ended the tunnel.
    bool carry_on_link() {
        std::optional<Steady::time_point> last_call;
        for (;;) {
            while (session_.can_receive()) {
                const auto message = link_->read();
                if (!message) break;
                session_.receive(*message);
            }
            if (link_->closed()) return true;
            local_->advance();
            if (auto* buffer = link_->write_buffer(); buffer != nullptr && session_.next_message(*buffer)) {
                link_->write();
            }

            if (hung_up() && !last_call) last_call = Steady::now() + tick;
            if (has_finished() || (last_call && Steady::now() > *last_call)) break;
            if (!stream_.committed) deadline_.check("the VM's sshd");
            const bool on_the_clock = last_call || !stream_.committed || local_->input_ended() || session_.owes_ack();
            if ((on_the_clock ? io_.run_one_for(tick) : io_.run_one()) == 0) session_.flush_ack();
        }
        // The close frame follows the data, so an answer to it confirms whatever was not acknowledged.
        const bool matters = !hung_up() && !session_.all_confirmed();
        if (!link_->close(matters ? close_timeout : Seconds(1)) && matters) {
            throw Error("the relay did not confirm the last bytes", "Check what arrived");
        }
        return false;
    }

    bool has_finished() {
        if (!local_->input_ended() || !session_.all_sent() || link_->write_buffer() == nullptr) return false;
        if (hung_up()) return true;
        if (!session_.all_confirmed()) confirmed_at_.reset();
        if (session_.all_confirmed() && !confirmed_at_) confirmed_at_ = Steady::now();
        if (!session_.output().empty()) return false;
        if (!confirmed_at_) return local_->quiet_for() > linger_for_ack;
        return std::min(local_->quiet_for(), Steady::now() - *confirmed_at_) > linger;
    }

    // False if there is nothing left to resume for.
    bool resume() {
        // The new link's first frame needs room, and the relay will not wait for it.
        while (!session_.can_receive() && !hung_up()) {
            local_->advance();
            io_.run_one_for(tick);
        }
        Deadline deadline(deadline_.clock(), resume_window - Deadline::margin);
        for (Milliseconds pause(50); !hung_up(); pause = std::min(pause * 2, Milliseconds(2000))) {
            std::string problem;
            try {
                token_ = credentials_.token(wants_new_token() ? token_ : "", deadline);
                if (open("reconnect",
                         {{"sid", session_.id()},
                          {"ack", std::to_string(session_.suspend())},
                          {"newWebsocket", "True"},
                          {"zone", stream_.vm.zone}},
                         deadline)) {
                    return true;
                }
                const auto ending = ending_of(link_->closed()->code);
                if (ending == Ending::finished) return false;
                if (ending == Ending::fatal) throw ended_by_relay();
                problem = link_->closed()->reason;
            } catch (const Error& error) {
                if (error.fault() != Fault::network && error.fault() != Fault::timed_out) throw;
                problem = error.cause();
            }
            if (pause > deadline.left()) {
                throw Error("the tunnel was lost and could not be resumed: " + problem, "Check the network");
            }
            io_.run_for(pause);
        }
        return false;
    }

    const gce::Client& client_;
    gce::Credentials& credentials_;
    Stream& stream_;
    Deadline& deadline_;
    std::string token_;
    Session session_;
    boost::asio::io_context io_{1};
    std::unique_ptr<net::Link> link_;
    std::optional<LocalEnd> local_;
    std::optional<Steady::time_point> confirmed_at_;
};

}  // namespace

void carry_natively(const gce::Client& client, Stream& stream, Deadline& deadline) {
    Pump pump(client, stream, deadline);
    pump.connect();
    pump.carry();
}

}  // namespace iapssh::tunnel

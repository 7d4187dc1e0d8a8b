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
constexpr Seconds resume_window{300};
// A link that ends sooner, and has carried nothing, does not count as a recovery.
constexpr Seconds steady_after{10};
constexpr Milliseconds longest_resume_pause{4000};
// The relay has no half-close. After the end of input, an answer gets this long to start or to go on.
constexpr Seconds linger{1};
constexpr Seconds linger_for_ack{10};
constexpr Milliseconds tick{200};

class Pump {
public:
    Pump(gce::Credentials& credentials, Stream& stream, Deadline& deadline)
        : credentials_(credentials),
          endpoints_(credentials.endpoints(deadline)),
          stream_(stream),
          deadline_(deadline),
          token_(credentials.token("", deadline)) {}

    void connect() {
        const gce::Vm& vm = stream_.vm;
        net::Pairs query = {{"project", vm.project}, {"port", std::to_string(stream_.port)}, {"newWebsocket", "True"}};
        query.push_back(location());
        if (vm.in_group()) {
            query.insert(query.end(), {{"network", vm.network}, {"host", vm.name}, {"group", vm.group}});
        } else {
            query.insert(query.end(), {{"instance", vm.name}, {"interface", "nic0"}});
        }
        if (open("connect", query, deadline_)) return;
        if (wants_new_token()) {
            token_ = credentials_.token(token_, deadline_);
            if (open("connect", query, deadline_)) return;
        }
        const auto [code, reason] = *link_->closed();
        if (auto refusal = gce::tunnel_refusal(code, vm, stream_.port, credentials_.principal())) {
            throw std::move(*refusal);
        }
        if (wants_new_token()) throw gce::login_expired(credentials_.principal());
        const bool understood = ending_of(code) == Ending::resume || ending_of(code) == Ending::finished;
        throw Error(sformat("the relay closed the tunnel before it connected ({}: {})", code, reason), "Try again",
                    understood ? Fault::network : Fault::unsupported);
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

    [[nodiscard]] std::pair<std::string, std::string> location() const {
        return {stream_.vm.in_group() ? "region" : "zone", stream_.vm.zone};
    }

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
            net::Request request = endpoints_.relay_request(verb, query, token_);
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
        // IAM denies only after the upgrade, with a close code.
        if (answer.status == 403) {
            throw Error("something on the way to IAP refused the WebSocket (HTTP 403)",
                        "Have proxies and firewalls allow WebSockets to " + endpoints_.relay_base(), Fault::network);
        }
        if (!answer.link || (!answer.subprotocol.empty() && answer.subprotocol != subprotocol)) {
            throw Error(sformat("the relay's handshake is not the one expected (HTTP {})", answer.status), "Try again",
                        answer.status == 429 || answer.status >= 500 ? Fault::network : Fault::unsupported);
        }
        link_ = std::move(answer.link);
        opened_ = Steady::now();
        while (!session_.is_open()) {
            deadline.check("the relay");
            if (const auto message = link_->read()) {
                session_.receive(*message);
            } else if (link_->closed()) {
                return false;
            } else if (hung_up() || (local_ && Steady::now() - opened_ > Seconds(5))) {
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
        if (session_.incoming.size() > 0) return false;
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
        if (std::exchange(progress_, session_.progress()) != session_.progress() ||
            Steady::now() - opened_ > steady_after) {
            outage_ = {};
        }
        std::string problem = sformat("{}: {}", link_->closed()->code, link_->closed()->reason);
        while (!hung_up()) {
            if (Steady::now() > outage_.end) {
                throw Error("the tunnel was lost and could not be resumed: " + problem, "Check the network");
            }
            for (const auto until = Steady::now() + outage_.pause; Steady::now() < until && !hung_up();) {
                io_.run_one_until(until);
            }
            outage_.pause = std::clamp(outage_.pause * 2, Milliseconds(50), longest_resume_pause);
            try {
                if (reconnect()) return true;
                problem = link_->closed()->reason;
            } catch (const Error& error) {
                // Waiting mends the network and a token, and not a relay that breaks the protocol.
                if (error.fault() == Fault::unsupported) throw;
                problem = error.cause();
                continue;
            }
            if (ending_of(link_->closed()->code) == Ending::finished) return false;
            if (ending_of(link_->closed()->code) == Ending::fatal) throw ended_by_relay();
        }
        return false;
    }

    bool reconnect() {
        Deadline deadline(deadline_.clock(), Seconds(0));
        try {
            token_ = credentials_.token(wants_new_token() ? token_ : "", deadline);
        } catch (const Error& error) {
            log::info("going on with the old token: " + error.cause());
            deadline.restart();
        }
        const std::string received = std::to_string(session_.suspend());
        return open("reconnect", {{"sid", session_.id()}, {"ack", received}, {"newWebsocket", "True"}, location()},
                    deadline);
    }

    struct Outage {
        Steady::time_point end = Steady::now() + resume_window;
        Milliseconds pause{0};
    };

    gce::Credentials& credentials_;
    const gce::Endpoints endpoints_;
    Stream& stream_;
    Deadline& deadline_;
    std::string token_;
    Session session_;
    boost::asio::io_context io_{1};
    std::unique_ptr<net::Link> link_;
    std::optional<LocalEnd> local_;
    std::optional<Steady::time_point> confirmed_at_;
    Steady::time_point opened_;   // the last link
    std::uint64_t progress_ = 0;  // when the link before it was lost
    Outage outage_;
};

}  // namespace

void carry_natively(gce::Credentials& credentials, Stream& stream, Deadline& deadline) {
    Pump pump(credentials, stream, deadline);
    pump.connect();
    pump.carry();
}

}  // namespace iapssh::tunnel

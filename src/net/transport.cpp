// HTTPS and WebSocket, in one file so that Beast is compiled once.
#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <boost/beast/websocket.hpp>
#include <boost/beast/websocket/ssl.hpp>
#include <future>
#include <map>
#include <mutex>
#include <thread>

#include "iapssh/base/format.hpp"
#include "iapssh/net/signing.hpp"
#include "iapssh/net/websocket.hpp"
#include "net/tls.hpp"

namespace iapssh::net {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
namespace websocket = boost::beast::websocket;
using boost::system::error_code;
using Socket = asio::ip::tcp::socket;
using Tls = asio::ssl::stream<Socket>;
using Message = http::request<http::string_body>;

// After these, another try may fare better than waiting on.
constexpr Seconds request_timeout{60};
constexpr Seconds handshake_timeout{10};
constexpr Seconds ping_interval{5};
constexpr Milliseconds glance{100};
constexpr int most_silent_intervals = 3;
constexpr std::size_t max_reply = std::size_t{256} << 20;
constexpr std::size_t max_message = std::size_t{256} << 10;

std::string authority(const Endpoint& to, bool always_port) {
    const std::string host = contains(to.host, ":") ? "[" + to.host + "]" : to.host;
    return !always_port && to.port == (to.tls ? "443" : "80") ? host : host + ":" + to.port;
}

// Makes asynchronous steps on one socket look synchronous, under one deadline. Other work on `io` goes on meanwhile.
class Steps {
public:
    Steps(asio::io_context& io, Socket& socket, const Endpoint& to, const Deadline& deadline, Seconds timeout)
        : io_(io),
          socket_(socket),
          to_(to),
          proxy_(to.route.proxy),
          deadline_(deadline),
          end_(Steady::now() + std::min<Milliseconds>(timeout, deadline.left() + Milliseconds(1))) {}

    template <typename Start>
    error_code attempt(Start start) {
        std::optional<error_code> result;
        bool late = false;
        start([&result](const error_code& error, auto&&... /*rest*/) { result = error; });
        io_.restart();
        while (!result) {
            if (!late && Steady::now() >= end_) {
                late = true;
                error_code ignored;
                socket_.close(ignored);
            }
            io_.run_one_for(glance);
        }
        return late ? error_code(asio::error::timed_out) : *result;
    }

    void check(const error_code& error) const {
        if (!error) return;
        const std::string way = proxy_ ? sformat(" through the proxy {}:{}", proxy_->host, proxy_->port) : "";
        deadline_.check(to_.host + way);
        throw Error(sformat("cannot reach {}{}: {}", to_.host, way, error.message()),
                    "Check the network and the proxy settings", Fault::network);
    }

    template <typename Stream>
    Reply exchange(Stream& stream, Message& request) {
        request.prepare_payload();
        check(attempt([&](auto done) { http::async_write(stream, request, done); }));
        boost::beast::flat_buffer buffer;
        http::response_parser<http::string_body> parser;
        parser.body_limit(max_reply);
        parser.skip(request.method() == http::verb::connect);
        check(attempt([&](auto done) { http::async_read(stream, buffer, parser, done); }));
        Reply reply{static_cast<int>(parser.get().result_int()), std::move(parser.get().body())};
        for (const auto& field : parser.get()) {
            reply.headers[lower(std::string(field.name_string()))] = std::string(field.value());
        }
        return reply;
    }

    void connect() {
        error_code error;
        const auto addresses = proxy_ ? resolve(proxy_->host, proxy_->port) : resolve(to_.host, to_.port);
        check(attempt([&](auto done) { asio::async_connect(socket_, addresses, done); }));
        socket_.set_option(asio::ip::tcp::no_delay(true), error);
        ::fcntl(socket_.native_handle(), F_SETFD, FD_CLOEXEC);
        if (proxy_) pass_proxy(*proxy_);
    }

    void secure(Tls& tls) {
        expect_host(tls.native_handle(), to_.host);
        const error_code error = attempt([&](auto done) { tls.async_handshake(Tls::client, done); });
        if (error) refuse_bad_certificate(tls.native_handle(), to_.host);
        check(error);
    }

private:
    std::vector<asio::ip::tcp::endpoint> resolve(const std::string& host, const std::string& port) {
        error_code error;
        // An address needs no name service, not all of which are safe on several threads.
        const auto address = asio::ip::make_address(host, error);
        if (const auto number = parse_count(port); number && *number <= 0xffff && !error) {
            return {{address, static_cast<asio::ip::port_type>(*number)}};
        }
        // getaddrinfo cannot be interrupted, and Asio would wait for its own thread. This one can be left behind.
        std::packaged_task look_up([host, port] {
            asio::io_context io;
            error_code failure;
            auto results = asio::ip::tcp::resolver(io).resolve(host, port, failure);
            return std::pair(results, failure);
        });
        auto answer = look_up.get_future();
        std::thread(std::move(look_up)).detach();
        while (answer.wait_for(glance) != std::future_status::ready) {
            if (Steady::now() >= end_) check(asio::error::timed_out);
        }
        asio::ip::tcp::resolver::results_type found;
        std::tie(found, error) = answer.get();
        check(error);
        return {found.begin(), found.end()};
    }

    void pass_proxy(const Proxy& proxy) {
        Message request(http::verb::connect, authority(to_, true), 11);
        request.set(http::field::host, authority(to_, true));
        if (!proxy.credentials.empty()) {
            request.set(http::field::proxy_authorization, "Basic " + base64(proxy.credentials));
        }
        const int status = exchange(socket_, request).status;
        if (status / 100 == 2) return;
        throw Error(sformat("the proxy {}:{} answered {} for {}", proxy.host, proxy.port, status, to_.host),
                    status == 407 ? "Give it the right user and password" : "Have it allow that host",
                    status >= 500 ? Fault::network : Fault::other);
    }

    asio::io_context& io_;
    Socket& socket_;
    const Endpoint& to_;
    const std::optional<Proxy>& proxy_;
    const Deadline& deadline_;
    Steady::time_point end_;
};

Message message_of(const Request& request) {
    Message message(request.body.empty() ? http::verb::get : http::verb::post, request.to.target, 11, request.body);
    if (!request.method.empty()) message.method_string(request.method);
    message.set(http::field::host, authority(request.to, false));
    for (const auto& [name, value] : request.headers) message.set(name, value);
    return message;
}

asio::ssl::context& context_for(const Endpoint& to) {
    static std::mutex mutex;
    static std::map<std::string, asio::ssl::context> contexts;
    const std::lock_guard lock(mutex);
    const std::string& authorities = to.route.ca_file;
    if (!contexts.contains(authorities)) contexts.emplace(authorities, new_tls_context(authorities));
    return contexts.at(authorities);
}

class WebSocket final : public Link {
public:
    // Shared with the handlers, which may run after the link is dropped.
    struct State {
        State(asio::io_context& io, asio::ssl::context& context) : stream(io, context), watch(io) {}

        void drop() {
            error_code ignored;
            stream.next_layer().next_layer().close(ignored);
        }

        websocket::stream<Tls, false> stream;
        asio::steady_timer watch;
        bool watching = false;
        bool pinging = false;
        bool answers_pings = false;
        int silent_intervals = 0;
        boost::beast::flat_buffer incoming{max_message};
        std::string outgoing;
        bool reading = false;
        bool arrived = false;
        bool writing = false;
        std::optional<Closed> closed;
        std::optional<bool> close_answered;
    };

    WebSocket(asio::io_context& io, const Endpoint& to)
        : io_(io), state_(std::make_shared<State>(io, context_for(to))) {
        state_->stream.control_callback([&state = *state_](websocket::frame_type kind, auto /*payload*/) {
            state.silent_intervals = 0;
            state.answers_pings = state.answers_pings || kind == websocket::frame_type::pong;
        });
    }
    ~WebSocket() override { state_->drop(); }

    auto& stream() { return state_->stream; }

    std::optional<std::string_view> read() override {
        State& state = *state_;
        if (std::exchange(state.arrived, false) && state.stream.got_binary()) {
            return std::string_view(static_cast<const char*>(state.incoming.data().data()), state.incoming.size());
        }
        if (state.reading || state.closed) return std::nullopt;
        state.reading = true;
        state.incoming.clear();
        state.stream.async_read(state.incoming, [held = state_](const error_code& error, std::size_t /*size*/) {
            held->reading = false;
            held->arrived = !error;
            held->silent_intervals = 0;
            // Not before a first message: a ping to a peer that is closing could cost us its close code.
            if (!error && !std::exchange(held->watching, true)) watch_silence(held, true);
            if (!error) return;
            const auto& reason = held->stream.reason();
            if (reason.code != websocket::close_code::none) {
                held->closed = {reason.code, std::string(reason.reason.data(), reason.reason.size())};
            } else {
                held->closed = {error == websocket::error::buffer_overflow ? message_too_big : lost, error.message()};
            }
        });
        return std::nullopt;
    }

    std::string* write_buffer() override { return state_->writing ? nullptr : &state_->outgoing; }

    void write() override {
        state_->writing = true;
        // After a failure the buffer stays taken. The read fails too, and it alone can tell the close code.
        state_->stream.async_write(
            asio::buffer(state_->outgoing),
            [held = state_](const error_code& error, std::size_t /*size*/) { held->writing = error.failed(); });
    }

    [[nodiscard]] const std::optional<Closed>& closed() const override { return state_->closed; }

    bool close(Milliseconds patience) override {
        state_->stream.async_close(websocket::close_code::normal, [held = state_](const error_code& error) {
            held->close_answered = !error || held->stream.reason().code != websocket::close_code::none;
        });
        const auto deadline = Steady::now() + patience;
        while (!state_->close_answered && io_.run_one_until(deadline) > 0) {
        }
        return state_->close_answered.value_or(false);
    }

private:
    // Beast's own idle timeout would end a quiet link to a peer that ignores pings. Here silence counts only once the
    // peer has answered one, and only while we are listening.
    static void watch_silence(const std::shared_ptr<State>& state, bool ping) {
        if (ping && !std::exchange(state->pinging, true)) {
            state->stream.async_ping({}, [state](const error_code& /*error*/) { state->pinging = false; });
        }
        state->watch.expires_after(ping_interval);
        state->watch.async_wait([weak = std::weak_ptr(state)](const error_code& error) {
            const auto held = weak.lock();
            if (error || !held || held->closed) return;
            held->silent_intervals = held->reading ? held->silent_intervals + 1 : 0;
            if (held->answers_pings && held->silent_intervals > most_silent_intervals) return held->drop();
            watch_silence(held, held->silent_intervals > 1);
        });
    }

    asio::io_context& io_;
    std::shared_ptr<State> state_;
};

}  // namespace

Upgrade open_link(asio::io_context& io, const Request& request, const Deadline& deadline) {
    const Endpoint& to = request.to;
    auto link = std::make_unique<WebSocket>(io, to);
    auto& stream = link->stream();
    Steps steps(io, stream.next_layer().next_layer(), to, deadline, handshake_timeout);
    steps.connect();
    steps.secure(stream.next_layer());
    stream.set_option(websocket::stream_base::decorator([headers = request.headers](websocket::request_type& message) {
        for (const auto& [name, value] : headers) message.set(name, value);
    }));
    stream.set_option(websocket::stream_base::timeout{handshake_timeout, websocket::stream_base::none(), false});
    stream.binary(true);
    stream.auto_fragment(false);
    stream.write_buffer_bytes(std::size_t{17} << 10);
    stream.read_message_max(0);  // the buffer has the limit: Beast's own can be reported as a broken link

    websocket::response_type response;
    response.result(http::status::unknown);
    const error_code error =
        steps.attempt([&](auto done) { stream.async_handshake(response, authority(to, false), to.target, done); });
    if (error != websocket::condition::handshake_failed) steps.check(error);
    Upgrade answer{static_cast<int>(response.result_int()), std::string(response[http::field::sec_websocket_protocol])};
    if (!error) answer.link = std::move(link);
    return answer;
}

Reply Http::send(const Request& request, const Deadline& deadline) {
    const Endpoint& to = request.to;
    Message message = message_of(request);
    asio::io_context io;
    if (!to.tls) {
        Socket socket(io);
        Steps(io, socket, to, deadline, handshake_timeout).connect();
        return Steps(io, socket, to, deadline, request_timeout).exchange(socket, message);
    }
    Tls tls(io, context_for(to));
    Steps opening(io, tls.next_layer(), to, deadline, handshake_timeout);
    opening.connect();
    opening.secure(tls);
    return Steps(io, tls.next_layer(), to, deadline, request_timeout).exchange(tls, message);
}

}  // namespace iapssh::net

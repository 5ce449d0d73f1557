#include "feedscope/store/http_client.h"

#include <curl/curl.h>
#include <fmt/format.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <map>
#include <set>
#include <thread>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "feedscope/base/files.h"
#include "feedscope/base/suspension.h"
#include "feedscope/base/units.h"
#include "feedscope/pick/rng.h"
#include "feedscope/store/allowance.h"
#include "feedscope/store/first_bytes.h"
#include "feedscope/store/http_attempt.h"

namespace feedscope {
namespace {

constexpr Nanoseconds kMillisecond = 1'000'000;
constexpr Nanoseconds kSecond = 1000 * kMillisecond;
constexpr Nanoseconds kFirstPause = 50 * kMillisecond;
constexpr Nanoseconds kLongestPause = 5 * kSecond;
constexpr Nanoseconds kBetweenSweeps = 200 * kMillisecond;
constexpr int kTriesOfAStranger = 3;

// How long a request may go on failing.
Nanoseconds patience_of_user() {
    const char* const text = std::getenv("FEEDSCOPE_PATIENCE");
    if (text == nullptr || *text == '\0') return 60 * kSecond;
    char* end = nullptr;
    const double seconds = std::strtod(text, &end);
    if (*end != '\0' || !(seconds >= 0 && seconds <= 1e6))
        throw ConfigError(fmt::format("FEEDSCOPE_PATIENCE: expected a number of seconds, found {:?}",
                                      std::string_view(text)));
    return static_cast<Nanoseconds>(seconds * kSecond);
}

}  // namespace

class HttpClient::Loop {
public:
    Loop() {
        static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
        multi_ = initialised == CURLE_OK ? curl_multi_init() : nullptr;
        epoll_event wanted{.events = EPOLLIN, .data = {.fd = wake_}};
        if (multi_ == nullptr || ::epoll_ctl(poll_, EPOLL_CTL_ADD, wake_, &wanted) != 0)
            throw Error("cannot set up for requests: " + system_reason());
        curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, watch_socket);
        curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
        curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, set_timer);
        curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
        curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, long{kMostRequestsInFlight});
        thread_ = std::thread([this] { run(); });
    }
    Loop(const Loop&) = delete;
    Loop& operator=(const Loop&) = delete;

    ~Loop() {
        is_closing_ = true;
        ::eventfd_write(wake_, 1);
        thread_.join();
        for (const auto& [handle, flight] : flights_) curl_multi_remove_handle(multi_, handle);
        curl_multi_cleanup(multi_);
        ::close(wake_);
        ::close(poll_);
    }

    void add(const std::shared_ptr<Transfer>& transfer) {
        const std::lock_guard lock(mutex_);
        if (arrivals_.empty()) ::eventfd_write(wake_, 1);
        arrivals_.push_back(transfer);
    }

    Traffic take_traffic() {
        const std::lock_guard lock(mutex_);
        count_in_flight(in_flight_);
        return std::exchange(traffic_, {});
    }

private:
    struct Host;
    using Turn = std::pair<bool, std::uint64_t>;  // urgent ones first

    struct Errand {
        std::weak_ptr<Transfer> transfer;
        Host* host = nullptr;
        Turn turn;
        int tries = 0;
        Nanoseconds first_sent = 0;  // by awake_now()
    };
    struct Host {
        std::map<Turn, Errand> waiting;
        Allowance allowance;
        std::int64_t in_flight = 0;
        std::optional<Nanoseconds> last_answer;
        // Once it has been silent for all of the patience, the other requests do not each wait as long.
        Nanoseconds down_until = 0;
        std::string outage;

        bool is_down() const noexcept { return now() < down_until; }
    };
    struct Flight {
        Errand errand;
        std::unique_ptr<HttpAttempt> attempt;
        Nanoseconds sent = 0;
        Nanoseconds suspended_before = 0;
    };
    using Flights = std::unordered_map<CURL*, Flight>;

    static int watch_socket(CURL* /*handle*/, curl_socket_t socket, int what, void* loop, void* /*unused*/) {
        const int poll = static_cast<Loop*>(loop)->poll_;
        epoll_event wanted{.events = ((what & CURL_POLL_IN) != 0 ? EPOLLIN : 0U) |
                                     ((what & CURL_POLL_OUT) != 0 ? EPOLLOUT : 0U),
                           .data = {.fd = socket}};
        if (what == CURL_POLL_REMOVE) {
            ::epoll_ctl(poll, EPOLL_CTL_DEL, socket, nullptr);
        } else if (::epoll_ctl(poll, EPOLL_CTL_ADD, socket, &wanted) != 0) {
            ::epoll_ctl(poll, EPOLL_CTL_MOD, socket, &wanted);
        }
        return 0;
    }

    static int set_timer(CURLM* /*multi*/, long milliseconds, void* loop) {
        static_cast<Loop*>(loop)->timer_ =
            milliseconds < 0 ? std::nullopt : std::optional(now() + milliseconds * kMillisecond);
        return 0;
    }

    void run() {
        pthread_setname_np(pthread_self(), "requests");
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, nullptr);
        while (!is_closing_) {
            take_arrivals();
            send();
            receive();
            if (const Nanoseconds lost = now() - accounted_until_; lost > kShortestSuspension)
                suspended_ += lost;
            accounted_until_ = now();
            int left = 0;
            while (const CURLMsg* message = curl_multi_info_read(multi_, &left))
                land(flights_.find(message->easy_handle), message->data.result);
            drop_abandoned();
        }
    }

    Nanoseconds awake_now() const noexcept { return now() - suspended_; }

    void enqueue(Errand errand) {
        waiting_hosts_.insert(errand.host);
        errand.host->waiting.emplace(errand.turn, std::move(errand));
    }

    void take_arrivals() {
        std::vector<std::weak_ptr<Transfer>> arrivals;
        {
            const std::lock_guard lock(mutex_);
            arrivals.swap(arrivals_);
        }
        for (const std::weak_ptr<Transfer>& arrival : arrivals) {
            const std::shared_ptr<Transfer> transfer = arrival.lock();
            if (!transfer) continue;
            const std::string& url = transfer->request().url;
            enqueue({arrival,
                     &hosts_[url.substr(0, url.find('/', url.find("//") + 2))],
                     {!transfer->request().is_urgent, turns_++}});
        }
        while (!pausing_.empty() && pausing_.begin()->first <= now())
            enqueue(std::move(pausing_.extract(pausing_.begin()).mapped()));
    }

    void send() {
        const auto has_room = [this] { return std::ssize(flights_) < kMostRequestsInFlight; };
        for (auto next = waiting_hosts_.begin(); next != waiting_hosts_.end() && has_room();) {
            Host& host = **next;
            while (!host.waiting.empty() && host.allowance.admits(host.in_flight) && has_room())
                send(std::move(host.waiting.extract(host.waiting.begin()).mapped()));
            next = host.waiting.empty() ? waiting_hosts_.erase(next) : std::next(next);
        }
        const std::lock_guard lock(mutex_);
        count_in_flight(std::ssize(flights_));
    }

    void send(Errand errand) {
        const std::shared_ptr<Transfer> transfer = errand.transfer.lock();
        if (!transfer) return;
        if (errand.host->is_down()) return end_in_outage(errand);
        if (idle_.empty()) idle_.push_back(std::make_unique<HttpAttempt>());
        Flight flight{std::move(errand), std::move(idle_.back()), now(), suspended_};
        idle_.pop_back();
        if (flight.errand.tries++ == 0) flight.errand.first_sent = awake_now();
        // A server that is only slow gets longer the next time.
        const Nanoseconds silence = patience_ / 6 * std::min(flight.errand.tries, 3);
        flight.attempt->prepare(transfer->request(),
                                std::chrono::seconds(std::max<std::int64_t>(silence / kSecond, 1)));
        ++flight.errand.host->in_flight;
        CURL* const handle = flight.attempt->handle();
        flights_.emplace(handle, std::move(flight));
        curl_multi_add_handle(multi_, handle);
    }

    void receive() {
        Nanoseconds until = timer_.value_or(now() + 3600 * kSecond);
        if (!flights_.empty()) until = std::min(until, next_sweep_);
        if (!pausing_.empty()) until = std::min(until, pausing_.begin()->first);
        std::array<epoll_event, 64> events{};
        const Nanoseconds start = now();
        const int count =
            ::epoll_wait(poll_, events.data(), events.size(),
                         static_cast<int>(divide_up(std::max<Nanoseconds>(until - now(), 0), kMillisecond)));
        const Nanoseconds slept = std::clamp<Nanoseconds>(until - start, 0, now() - start);
        accounted_until_ += slept;
        if (!flights_.empty()) unheard_ += slept;
        if (flights_.empty() && pausing_.empty()) unheard_ = 0;
        int running = 0;
        for (const epoll_event& event : std::span(events).first(std::max(count, 0))) {
            if (eventfd_t ignored = 0; event.data.fd == wake_) {
                ::eventfd_read(wake_, &ignored);
                continue;
            }
            if ((event.events & EPOLLIN) != 0) note_silence(std::exchange(unheard_, 0));
            curl_multi_socket_action(
                multi_, event.data.fd,
                ((event.events & (EPOLLIN | EPOLLHUP | EPOLLERR)) != 0 ? CURL_CSELECT_IN : 0) |
                    ((event.events & EPOLLOUT) != 0 ? CURL_CSELECT_OUT : 0),
                &running);
        }
        if (!timer_ || *timer_ > now()) return;
        // libcurl does not announce again a timeout that it finds is not quite due.
        timer_ = flights_.empty() ? std::nullopt : std::optional(now() + kBetweenSweeps);
        curl_multi_socket_action(multi_, CURL_SOCKET_TIMEOUT, 0, &running);
    }

    void note_silence(Nanoseconds length) {
        if (length < kSecond || !first_bytes_.are_far_quicker_than(length)) return;
        Traffic silence{.silences = 1, .silent = length};
        for (const auto& [handle, flight] : flights_)
            (flight.attempt->has_answer_begun() ? silence.silent_receiving : silence.silent_awaiting) +=
                std::min(length, now() - flight.sent);
        const std::lock_guard lock(mutex_);
        traffic_ += silence;
    }

    Flights::iterator remove(Flights::iterator flight) {
        curl_multi_remove_handle(multi_, flight->first);
        --flight->second.errand.host->in_flight;
        idle_.push_back(std::move(flight->second.attempt));
        return flights_.erase(flight);
    }

    void drop_abandoned() {
        if (now() < next_sweep_) return;
        next_sweep_ = now() + kBetweenSweeps;
        for (auto flight = flights_.begin(); flight != flights_.end();) {
            const Errand& errand = flight->second.errand;
            const bool is_down = errand.host->is_down();
            if (is_down) end_in_outage(errand);
            flight = is_down || errand.transfer.expired() ? remove(flight) : std::next(flight);
        }
    }

    static void end_in_outage(const Errand& errand) {
        if (const std::shared_ptr<Transfer> transfer = errand.transfer.lock())
            transfer->end({},
                          std::make_exception_ptr(StoreError(transfer->request().name, errand.host->outage)));
    }

    void land(Flights::iterator flight, CURLcode result) {
        HttpAttempt::Outcome outcome = flight->second.attempt->finish(result);
        Errand errand = flight->second.errand;
        Host& host = *errand.host;
        // The times of an answer that came during a suspension are lost, so those of the one before stand in.
        if (suspended_ > flight->second.suspended_before)
            std::tie(outcome.awaiting, outcome.receiving) = latest_times_;
        if (outcome.is_throttled || outcome.was_slow_to_connect ||
            (outcome.may_pass && outcome.reply.status == 0))
            host.allowance.cut(flight->second.sent);
        remove(flight);
        const std::shared_ptr<Transfer> transfer = errand.transfer.lock();
        if (!transfer) return;

        const bool is_answered = outcome.fault.empty();
        if (is_answered) host.last_answer = now();
        const bool is_known = host.last_answer || outcome.is_throttled;
        const Nanoseconds failing = awake_now() - errand.first_sent;
        const bool tries_again =
            outcome.may_pass && failing < patience_ && (is_known || errand.tries < kTriesOfAStranger);
        {
            const std::lock_guard lock(mutex_);
            traffic_ += is_answered ? Traffic{1,
                                              0,
                                              outcome.bytes,
                                              outcome.awaiting,
                                              outcome.receiving,
                                              outcome.awaiting,
                                              outcome.awaiting}
                                    : Traffic{0, tries_again ? 1 : 0, outcome.bytes};
        }
        if (is_answered) {
            first_bytes_.add(outcome.awaiting);
            latest_times_ = {outcome.awaiting, outcome.receiving};
            host.allowance.grow();
            if (outcome.is_of_simple_server) host.allowance.keep_to_few();
            return transfer->end(std::move(outcome.reply), nullptr);
        }
        if (tries_again) {
            const auto longest =
                static_cast<double>(std::min(kFirstPause << std::min(errand.tries - 1, 10), kLongestPause));
            const Nanoseconds pause =
                std::max(static_cast<Nanoseconds>(longest * (1 + jitter_.f64()) / 2), outcome.retry_after);
            pausing_.emplace(now() + std::min(pause, patience_ - failing), std::move(errand));
            return;
        }
        const HttpRequest& request = transfer->request();
        if (errand.tries > 1)
            outcome.fault += fmt::format(" ({} tries in {:.1f} s)", errand.tries, to_seconds(failing));
        const bool is_outage = request.account || (is_known && outcome.may_pass);
        if (is_outage && host.last_answer.value_or(0) < now() - failing / 2) {
            host.down_until = now() + 2 * kLongestPause;
            host.outage = outcome.fault;
        }
        transfer->end({}, is_outage ? std::make_exception_ptr(StoreError(request.name, outcome.fault))
                                    : std::make_exception_ptr(DataError(request.name, outcome.fault)));
    }

    // Needs the lock.
    void count_in_flight(std::int64_t requests) {
        const Nanoseconds time = now();
        // With any in flight, the loop comes by far more often unless the process is suspended.
        traffic_ +=
            {.busy = in_flight_ > 0 && time - counted_at_ < kShortestSuspension ? time - counted_at_ : 0,
             .most_in_flight = std::max(in_flight_, requests)};
        in_flight_ = requests;
        counted_at_ = time;
    }

    const Nanoseconds patience_ = patience_of_user();
    const int poll_ = ::epoll_create1(EPOLL_CLOEXEC);
    const int wake_ = ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    std::atomic<bool> is_closing_ = false;

    std::mutex mutex_;  // for the four below
    std::vector<std::weak_ptr<Transfer>> arrivals_;
    Traffic traffic_;
    std::int64_t in_flight_ = 0;
    Nanoseconds counted_at_ = 0;

    // The thread's own.
    CURLM* multi_ = nullptr;
    std::optional<Nanoseconds> timer_;
    Nanoseconds next_sweep_ = 0;
    Nanoseconds suspended_ = 0;            // in all, which is no server's fault
    Nanoseconds accounted_until_ = now();  // by the last turn, and the sleep that was meant
    Nanoseconds unheard_ = 0;              // with requests open, since the last byte
    FirstBytes first_bytes_;
    std::pair<Nanoseconds, Nanoseconds> latest_times_;
    std::uint64_t turns_ = 0;
    Rng jitter_{static_cast<std::uint64_t>(now())};
    std::map<std::string, Host> hosts_;
    std::set<Host*> waiting_hosts_;
    std::multimap<Nanoseconds, Errand> pausing_;
    Flights flights_;
    std::vector<std::unique_ptr<HttpAttempt>> idle_;
    std::thread thread_;
};

HttpClient::HttpClient() : process_(::getpid()), loop_(std::make_unique<Loop>()) {}

HttpClient::~HttpClient() {
    if (process_ != ::getpid()) std::ignore = loop_.release();
}

HttpClient::Loop& HttpClient::loop() {
    const std::lock_guard lock(mutex_);
    if (process_ != ::getpid()) {
        std::ignore = std::exchange(loop_, std::make_unique<Loop>()).release();
        process_ = ::getpid();
    }
    return *loop_;
}

std::shared_ptr<const Transfer> HttpClient::start(HttpRequest request) {
    const auto transfer = std::make_shared<Transfer>(std::move(request));
    loop().add(transfer);
    return transfer;
}

Traffic HttpClient::take_traffic() {
    return loop().take_traffic();
}

}  // namespace feedscope

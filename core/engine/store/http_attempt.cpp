#include "feedscope/store/http_attempt.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <cstdlib>
#include <utility>

#include <unistd.h>
#include "feedscope/base/units.h"
#include "feedscope/store/s3.h"

namespace feedscope {
namespace {

// A libcurl that came in a wheel knows only Debian's place, wherever it runs.
const char* systems_certificates() {
    for (const char* file : {"/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/certs/ca-certificates.crt",
                             "/etc/ssl/ca-bundle.pem"}) {
        if (::access(file, R_OK) == 0) return file;
    }
    return nullptr;
}

// Null for libcurl's own.
const char* certificates_file(bool is_s3) {
    for (const char* name : {is_s3 ? "AWS_CA_BUNDLE" : "SSL_CERT_FILE", "SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
        if (const char* file = std::getenv(name); file != nullptr && *file != '\0') return file;
    }
    static const char* const systems = systems_certificates();
    return systems;
}

int close_on_exec(void* /*unused*/, curl_socket_t socket, curlsocktype /*purpose*/) {
    ::fcntl(socket, F_SETFD, FD_CLOEXEC);
    return CURL_SOCKOPT_OK;
}

// Manifests have spaces and accents as they were typed.
std::string with_path_escaped(const std::string& url) {
    std::string result;
    for (const unsigned char each : url)
        result += each == ' ' || each > 127 ? fmt::format("%{:02X}", each)
                                            : std::string(1, static_cast<char>(each));
    return result;
}

bool may_pass(CURLcode result) {
    switch (result) {
        case CURLE_COULDNT_RESOLVE_HOST:
        case CURLE_COULDNT_RESOLVE_PROXY:
        case CURLE_COULDNT_CONNECT:
        case CURLE_WEIRD_SERVER_REPLY:
        case CURLE_HTTP2:
        case CURLE_HTTP2_STREAM:
        case CURLE_PARTIAL_FILE:
        case CURLE_OPERATION_TIMEDOUT:
        case CURLE_SSL_CONNECT_ERROR:
        case CURLE_GOT_NOTHING:
        case CURLE_SEND_ERROR:
        case CURLE_SEND_FAIL_REWIND:
        case CURLE_RECV_ERROR: return true;
        default: return false;
    }
}

// libcurl's detailed texts may quote the URL, so these are its general ones.
std::string fault_of(CURLcode result) {
    switch (result) {
        case CURLE_PEER_FAILED_VERIFICATION:
            return "the server's certificate is not trusted for that name; if it is your own, set "
                   "SSL_CERT_FILE to it, or AWS_CA_BUNDLE for S3";
        case CURLE_PARTIAL_FILE: return "the answer was cut short";
        case CURLE_OPERATION_TIMEDOUT: return "the server does not answer";
        case CURLE_WRITE_ERROR:
            return "expected at most " + format_bytes(OpenFile::kLargestRead) + " at once";
        default: return curl_easy_strerror(result);
    }
}

}  // namespace

HttpAttempt::HttpAttempt() : handle_(curl_easy_init()), headers_(nullptr, curl_slist_free_all) {
    if (handle_ == nullptr) throw std::bad_alloc();
}

HttpAttempt::~HttpAttempt() {
    curl_easy_cleanup(handle_);
}

void HttpAttempt::prepare(const HttpRequest& request, std::chrono::seconds silence) {
    range_ = request.range;
    known_size_ = request.known_size;
    is_head_ = request.is_head;
    body_.clear();
    curl_easy_reset(handle_);
    headers_.reset();
    const auto set = [this](CURLoption option, auto value) { curl_easy_setopt(handle_, option, value); };
    set(CURLOPT_URL, with_path_escaped(request.url).c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_USERAGENT, "Feedscope");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_NOBODY, is_head_ ? 1L : 0L);
    set(CURLOPT_SOCKOPTFUNCTION, close_on_exec);
    set(CURLOPT_WRITEFUNCTION, receive);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_BUFFERSIZE, long{128 * kKiB});
    set(CURLOPT_CONNECTTIMEOUT, long{silence.count()});
    set(CURLOPT_LOW_SPEED_TIME, long{silence.count()});
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    if (const char* file = certificates_file(request.account != nullptr)) {
        set(CURLOPT_CAINFO, file);
        // With a folder too, libcurl parses the file anew for each connection, at 40 ms a time.
        set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    }
    if (range_)
        set(CURLOPT_RANGE, fmt::format("{}-{}", range_->offset, range_->offset + range_->bytes - 1).c_str());
    if (!request.account) {
        set(CURLOPT_NETRC, long{CURL_NETRC_OPTIONAL});
        set(CURLOPT_FOLLOWLOCATION, 1L);
        set(CURLOPT_MAXREDIRS, 10L);
        set(CURLOPT_REDIR_PROTOCOLS_STR, request.url[4] == ':' ? "http,https" : "https");
        return;
    }
    const S3Account& account = *request.account;
    set(CURLOPT_PATH_AS_IS, 1L);
    if (account.key.empty()) return;
    set(CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", account.region).c_str());
    set(CURLOPT_USERNAME, account.key.c_str());
    set(CURLOPT_PASSWORD, account.secret.c_str());
    // The hash of an empty body.
    headers_.reset(curl_slist_append(
        nullptr, "x-amz-content-sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"));
    if (!account.token.empty())
        curl_slist_append(headers_.get(), ("x-amz-security-token: " + account.token).c_str());
    set(CURLOPT_HTTPHEADER, headers_.get());
}

std::size_t HttpAttempt::receive(const char* bytes, std::size_t /*one*/, std::size_t count,
                                 void* attempt) noexcept {
    HttpAttempt& self = *static_cast<HttpAttempt*>(attempt);
    try {
        if (self.body_.empty()) {
            curl_off_t length = 0;
            curl_easy_getinfo(self.handle_, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
            if (length > OpenFile::kLargestRead || (self.range_ && self.status() == 200)) return 0;
            if (length > 0) self.body_.reserve(length);
        }
        if (self.body_.size() + count > OpenFile::kLargestRead) return 0;
        const std::span arrived = std::as_bytes(std::span(bytes, count));
        self.body_.insert(self.body_.end(), arrived.begin(), arrived.end());
        return count;
    } catch (const std::bad_alloc&) {
        return 0;
    }
}

std::string HttpAttempt::header(const char* name) const {
    curl_header* found = nullptr;
    return curl_easy_header(handle_, name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK ? found->value : "";
}

long HttpAttempt::status() const {
    long status = 0;
    curl_easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

HttpAttempt::Outcome HttpAttempt::finish(int result) {
    const auto number = [this](CURLINFO which) {
        curl_off_t value = 0;
        curl_easy_getinfo(handle_, which, &value);
        return std::int64_t{value};
    };
    Outcome outcome{.reply = {status(), std::exchange(body_, {}), header("ETag")}};
    HttpReply& reply = outcome.reply;
    outcome.bytes = std::ssize(reply.body);
    outcome.awaiting = 1000 * number(CURLINFO_STARTTRANSFER_TIME_T);
    outcome.receiving = 1000 * number(CURLINFO_TOTAL_TIME_T) - outcome.awaiting;
    // A server whose queue is full ignores a connection, which the system then tries again after a second.
    outcome.was_slow_to_connect =
        number(CURLINFO_CONNECT_TIME_T) - number(CURLINFO_NAMELOOKUP_TIME_T) > 1'000'000;
    long protocol = 0;
    curl_easy_getinfo(handle_, CURLINFO_HTTP_VERSION, &protocol);
    outcome.is_of_simple_server = protocol == CURL_HTTP_VERSION_1_0;
    const bool is_short = !range_ && reply.status == 200 && outcome.bytes < known_size_ &&
                          number(CURLINFO_CONTENT_LENGTH_DOWNLOAD_T) < 0;
    const CURLcode code = result == CURLE_OK && is_short ? CURLE_PARTIAL_FILE : static_cast<CURLcode>(result);
    if (code != CURLE_OK && !(range_ && reply.status == 200)) {
        outcome.fault = fault_of(code);
        outcome.may_pass = may_pass(code);
        return outcome;
    }
    outcome.is_throttled = reply.status == 429 || reply.status == 503;
    if (reply.status == 408 || reply.status == 429 || (reply.status >= 500 && reply.status != 501)) {
        outcome.fault = fmt::format("the server answered {}", reply.status);
        outcome.may_pass = true;
        outcome.retry_after = std::min<std::int64_t>(number(CURLINFO_RETRY_AFTER), 3600) * 1'000'000'000;
        return outcome;
    }

    if (reply.version.empty()) reply.version = header("Last-Modified");
    if (reply.status >= 300) reply.region = header("x-amz-bucket-region");
    reply.takes_ranges = reply.status == 206 || (!range_ && header("Accept-Ranges") == "bytes");
    if (reply.status == 200)
        reply.size = is_head_ || range_ ? number(CURLINFO_CONTENT_LENGTH_DOWNLOAD_T) : outcome.bytes;
    if (reply.status != 206) return outcome;
    const std::string given = header("Content-Range");
    if (const std::size_t slash = given.find('/'); slash != std::string::npos && !given.ends_with('*'))
        reply.size = std::strtoll(given.c_str() + slash + 1, nullptr, 10);
    const std::int64_t end = !range_ ? 0 : range_->offset + outcome.bytes;
    if (!range_ || !given.starts_with(fmt::format("bytes {}-{}/", range_->offset, end - 1)) ||
        (outcome.bytes != range_->bytes && end != reply.size) || outcome.bytes > range_->bytes) {
        outcome.fault = "the server sent other bytes than were asked for";
        outcome.may_pass = true;
    }
    return outcome;
}

}  // namespace feedscope

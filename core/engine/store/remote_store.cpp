#include "feedscope/store/remote_store.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "feedscope/base/files.h"
#include "feedscope/base/text.h"
#include "feedscope/base/url.h"

namespace feedscope {
namespace {

constexpr std::size_t kMostLooks = 96;
constexpr std::int64_t kMostBytesOfLooks = 256 * kMiB;

std::size_t hash_of(std::string_view text) {
    return std::hash<std::string_view>()(text);
}

// Listings and proxies differ in the quotes and in the mark of a weak tag.
std::uint64_t version_number(std::string_view tag) {
    if (tag.starts_with("W/")) tag.remove_prefix(2);
    if (tag.size() >= 2 && tag.starts_with('"')) tag = tag.substr(1, tag.size() - 2);
    return tag.empty() ? 0 : hash_of(tag);
}

[[noreturn]] void refuse_as_changed(const std::string& name) {
    throw StoreError(name,
                     "the object has changed since this run first saw it; run again to read the new one");
}

}  // namespace

std::string shown_name(const std::string& path) {
    // A key in a bucket may have any character.
    const bool is_plain = !is_url(path) || (is_in_bucket(path) && path.find(':', 3) == std::string::npos);
    return is_plain ? path
                    : without_url_secrets(path.substr(
                          0, is_in_bucket(path) ? path.size()
                                                : path.find('?', path.find('/', path.find("//") + 2))));
}

RemoteStore::RemoteStore(const Budget& disk)
    : disk_budget_(disk.resolve(free_bytes_at(user_cache_folder()))) {}

std::shared_ptr<const S3Account> RemoteStore::account() {
    const std::lock_guard lock(mutex_);
    if (!account_) account_ = std::make_shared<S3Account>(S3Account::of_user());
    return account_;
}

HttpRequest RemoteStore::request_for(const std::string& url) {
    if (!is_in_bucket(url)) return {shown_name(url), url};
    if (const std::string_view bucket = std::string_view(url).substr(5, url.find('/', 5) - 5);
        bucket.find_first_of(":@") != std::string_view::npos)
        throw DataError(without_url_secrets(url),
                        "keys are not taken from a URL; put them in the AWS variables");
    std::shared_ptr<const S3Account> user = account();
    return {shown_name(url), user->object_url(url), std::move(user)};
}

std::shared_ptr<const Transfer> RemoteStore::start_get(const std::string& url, ByteRange range, Use use) {
    HttpRequest request = request_for(url);
    request.known_size = known_facts(url).value_or(Facts()).size;
    if (range == ByteRange{0, request.known_size}) range.bytes = ByteRange::kWhole;
    if (range.bytes != ByteRange::kWhole) request.range = range;
    request.is_urgent = use == Use::Look;
    if (range.bytes == 0) {
        const auto nothing = std::make_shared<Transfer>(std::move(request));
        nothing->end({.status = 206}, nullptr);
        return nothing;
    }

    const std::lock_guard lock(mutex_);
    const auto earlier = std::ranges::find_if(looks_, [&](const Look& look) {
        return look.range == range && look.url == url && look.process == ::getpid();
    });
    std::shared_ptr<const Transfer> transfer =
        earlier != looks_.end() ? earlier->transfer : client_.start(std::move(request));
    if (earlier != looks_.end()) looks_.erase(earlier);
    if (use == Use::Run) return transfer;
    std::int64_t bytes = 0;
    for (const Look& look : looks_) bytes += look.transfer->body_bytes().value_or(0);
    for (; looks_.size() >= kMostLooks || (bytes > kMostBytesOfLooks && !looks_.empty()); looks_.pop_front())
        bytes -= looks_.front().transfer->body_bytes().value_or(0);
    looks_.push_back({url, range, transfer, ::getpid()});
    return transfer;
}

std::shared_ptr<const Transfer> RemoteStore::start_head(const std::string& url) {
    HttpRequest request = request_for(url);
    request.is_head = request.is_urgent = true;
    return client_.start(std::move(request));
}

std::shared_ptr<const Transfer> RemoteStore::start_listing(const std::string& folder, std::string_view page) {
    HttpRequest request = request_for(folder);
    request.url = request.account->listing_url(folder, page);
    return client_.start(std::move(request));
}

std::span<const std::byte> RemoteStore::await(const std::string& url, const Transfer& transfer) {
    try {
        const HttpRequest& request = transfer.request();
        const HttpReply& reply = transfer.await();
        if (reply.status == 200 || reply.status == 206) {
            check_unchanged(
                url, request.name,
                {reply.size, version_number(reply.version), reply.takes_ranges || request.account});
            if (!request.range || reply.status == 206) return reply.body;
            throw StoreError(request.name,
                             "the server ignores requests for a range of bytes, which this data needs");
        }
        const bool is_missing = reply.status == 404 || reply.status == 410;
        const std::string reason =
            request.account ? request.account->refusal(reply)
                            : fmt::format("the server answered {}{}", reply.status,
                                          reply.status == 401 ? "; put the login in ~/.netrc" : "");
        if (known_facts(url)) {
            if (reply.status == 416) refuse_as_changed(request.name);
            throw StoreError(request.name, "it was there earlier in this run, but now " + reason);
        }
        if (request.account && !request.is_head && !is_missing) throw StoreError(request.name, reason);
        throw DataError(request.name, reason);
    } catch (const Error&) {
        const std::lock_guard lock(mutex_);
        std::erase_if(looks_, [&](const Look& look) { return look.transfer.get() == &transfer; });
        throw;
    }
}

void RemoteStore::check_unchanged(const std::string& url, const std::string& name, Facts seen) {
    const std::lock_guard lock(mutex_);
    Facts& first = facts_.try_emplace(hash_of(url), seen).first->second;
    if (first.size < 0) first.size = seen.size;
    if (first.version == 0) first.version = seen.version;
    if ((seen.size >= 0 && seen.size != first.size) || (seen.version != 0 && seen.version != first.version))
        refuse_as_changed(name);
}

std::optional<RemoteStore::Facts> RemoteStore::known_facts(const std::string& url) const {
    const std::lock_guard lock(mutex_);
    const auto found = facts_.find(hash_of(url));
    return found != facts_.end() ? std::optional(found->second) : std::nullopt;
}

RemoteStore::Facts RemoteStore::facts_of(const std::string& url) {
    if (!known_facts(url)) {
        std::shared_ptr<const Transfer> asked = start_head(url);
        const long status = asked->await().status;
        const bool refuses_head = !is_in_bucket(url) && (status == 403 || status == 405 || status == 501);
        if (refuses_head) asked = start_get(url, {0, 1}, Use::Run);
        if (const HttpReply& reply = asked->await(); refuses_head && reply.status == 200) {
            check_unchanged(url, asked->request().name, {reply.size, version_number(reply.version)});
        } else {
            await(url, *asked);
        }
    }
    if (const Facts facts = known_facts(url).value_or(Facts()); facts.size >= 0) return facts;
    await(url, *start_get(url, {0, ByteRange::kWhole}, Use::Look));
    return known_facts(url).value_or(Facts());
}

void RemoteStore::look_up(std::span<const std::string> urls) {
    std::vector<std::pair<const std::string*, std::shared_ptr<const Transfer>>> asked;
    for (const std::string& url : urls) {
        if (!known_facts(url)) asked.emplace_back(&url, start_head(url));
    }
    for (const auto& [url, transfer] : asked) {
        try {
            await(*url, *transfer);
        } catch (const DataError&) {
            continue;
        }
    }
}

void RemoteStore::learn(const std::string& url, const ListedObject& listed) {
    const std::lock_guard lock(mutex_);
    facts_.try_emplace(hash_of(url), Facts{listed.size, version_number(listed.version), true});
}

std::shared_ptr<const OpenFile> RemoteStore::copy_of(const std::string& url, ByteRange range) const {
    const std::lock_guard lock(mutex_);
    const auto found = copies_.find({url, range.offset, range.bytes});
    return found != copies_.end() ? found->second : nullptr;
}

void RemoteStore::add_copy(const std::string& url, ByteRange range, std::shared_ptr<const OpenFile> copy) {
    const std::lock_guard lock(mutex_);
    copies_[{url, range.offset, range.bytes}] = std::move(copy);
}

void RemoteStore::set_disk_aside(std::int64_t lasting, std::int64_t passing) noexcept {
    disk_limit_ = disk_bytes_ + lasting;
    disk_set_aside_ = disk_limit_ + passing;
}

bool RemoteStore::take_disk(std::int64_t bytes, bool is_needed) {
    if (disk_bytes_.fetch_add(bytes) + bytes <= disk_limit_ || is_needed) return true;
    disk_bytes_ -= bytes;
    return false;
}

}  // namespace feedscope

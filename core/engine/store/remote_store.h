#pragma once
#include <atomic>
#include <deque>
#include <map>
#include <unordered_map>

#include "feedscope/base/units.h"
#include "feedscope/store/http_client.h"
#include "feedscope/store/s3.h"

namespace feedscope {

// One source's objects on servers. It remembers each as it was first seen, in a listing or an answer, and
// refuses it once it has changed. Any thread may call it.
class RemoteStore {
public:
    struct Facts {
        std::int64_t size = -1;
        std::uint64_t version = 0;  // 0 if the server tells none
        bool takes_ranges = false;
    };

    // A look at the data is kept for a while, so that the run need not fetch the same bytes again.
    enum class Use { Look, Run };

    // `disk` is the budget for copies.
    explicit RemoteStore(const Budget& disk);

    // Whole objects where the range says so.
    std::shared_ptr<const Transfer> start_get(const std::string& url, ByteRange range, Use use);
    std::shared_ptr<const Transfer> start_head(const std::string& url);
    std::shared_ptr<const Transfer> start_listing(const std::string& folder, std::string_view page);
    // Of a GET or a HEAD. Throws DataError if the object is missing, and StoreError if it has changed.
    std::span<const std::byte> await(const std::string& url, const Transfer& transfer);

    // Empty before the object has been seen.
    std::optional<Facts> known_facts(const std::string& url) const;
    // Asks if need be, and throws as await() does.
    Facts facts_of(const std::string& url);
    // The same for many at once. Those that fail are left for facts_of() to report.
    void look_up(std::span<const std::string> urls);
    void learn(const std::string& url, const ListedObject& listed);

    // False if the budget has no room for a copy of that size. One that is needed takes it anyway.
    bool take_disk(std::int64_t bytes, bool is_needed = false);
    // Null unless a copy of that stretch has been added.
    std::shared_ptr<const OpenFile> copy_of(const std::string& url, ByteRange range) const;
    void add_copy(const std::string& url, ByteRange range, std::shared_ptr<const OpenFile> copy);
    // What copies have taken of the budget, or has been set aside for them.
    std::int64_t disk_bytes() const noexcept { return std::max(disk_bytes_.load(), disk_set_aside_); }
    std::int64_t disk_room() const noexcept { return std::max<std::int64_t>(disk_budget_ - disk_bytes_, 0); }
    // Before it is shared: from now on take_disk() gives `lasting` bytes at most. `passing` are for copies
    // that the caller keeps for a while.
    void set_disk_aside(std::int64_t lasting, std::int64_t passing) noexcept;

    Traffic take_traffic() { return client_.take_traffic(); }

private:
    struct Look {
        std::string url;
        ByteRange range;
        std::shared_ptr<const Transfer> transfer;
        pid_t process;  // a parent's request never ends in a forked child
    };

    HttpRequest request_for(const std::string& url);
    std::shared_ptr<const S3Account> account();
    void check_unchanged(const std::string& url, const std::string& name, Facts seen);

    const std::int64_t disk_budget_;
    std::int64_t disk_limit_ = disk_budget_;
    std::int64_t disk_set_aside_ = 0;
    std::atomic<std::int64_t> disk_bytes_ = 0;
    mutable std::mutex mutex_;
    std::shared_ptr<const S3Account> account_;      // found once a bucket is named
    std::unordered_map<std::size_t, Facts> facts_;  // by the URL's hash
    std::deque<Look> looks_;
    std::map<std::tuple<std::string, std::int64_t, std::int64_t>, std::shared_ptr<const OpenFile>> copies_;
    HttpClient client_;
};

class RemoteObject {
public:
    RemoteObject(std::shared_ptr<RemoteStore> store, std::string url)
        : store_(std::move(store)), url_(std::move(url)) {}

    RemoteStore& store() const noexcept { return *store_; }
    const std::string& url() const noexcept { return url_; }

    std::shared_ptr<const Transfer> start(ByteRange range, RemoteStore::Use use) const {
        return store_->start_get(url_, range, use);
    }
    std::span<const std::byte> await(const Transfer& transfer) const { return store_->await(url_, transfer); }

private:
    std::shared_ptr<RemoteStore> store_;
    std::string url_;
};

// A URL as messages and sessions have it. Any other path is returned as it is.
std::string shown_name(const std::string& path);

}  // namespace feedscope

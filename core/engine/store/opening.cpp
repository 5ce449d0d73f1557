#include "feedscope/store/opening.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace feedscope {
namespace {

thread_local Opening* outermost_opening = nullptr;

std::string without_last_slash(std::string folder) {
    if (folder.ends_with('/')) folder.pop_back();
    return folder;
}

auto place_in_listing(const ListedObject& entry) {
    return std::tuple(std::string_view(entry.name), entry.is_folder);
}

}  // namespace

Opening::Opening(const Budget& disk)
    : outermost_(outermost_opening != nullptr ? outermost_opening : this), disk_(disk) {
    outermost_opening = outermost_;
}

Opening::Opening(std::shared_ptr<RemoteStore> store) : Opening() {
    store_ = std::move(store);
}

Opening::~Opening() {
    if (outermost_ == this) outermost_opening = nullptr;
}

const std::shared_ptr<RemoteStore>& Opening::store() {
    if (!outermost_->store_) outermost_->store_ = std::make_shared<RemoteStore>(outermost_->disk_);
    return outermost_->store_;
}

struct Opening::Left {
    std::mutex mutex;
    std::string path;
    Nanoseconds time = 0;
    std::shared_ptr<RemoteStore> store;
    std::map<std::string, Folder> folders;
};

// Never destroyed, since a store's thread must not be joined as the process exits.
Opening::Left& Opening::left() {
    static Left* const left = new Left;
    return *left;
}

void Opening::leave_for_next(const std::string& path) const {
    const std::lock_guard lock(left().mutex);
    left().path = path;
    left().time = now();
    left().store = outermost_->store_;
    left().folders = outermost_->folders_;
}

void Opening::take_up_what_was_left(const std::string& path) {
    constexpr Nanoseconds kSoon = 10'000'000'000;
    if (outermost_ != this) return;
    const std::lock_guard lock(left().mutex);
    std::shared_ptr<RemoteStore> store = std::move(left().store);
    std::map<std::string, Folder> folders = std::exchange(left().folders, {});
    if (!store || left().path != path || now() - left().time > kSoon) return;
    store_ = std::move(store);
    folders_ = std::move(folders);
}

void Opening::list(std::deque<std::string> folders, bool goes_below) {
    struct Page {
        std::string folder;
        Listing entries;  // of the pages before
        std::shared_ptr<const Transfer> transfer;
    };
    std::deque<Page> pages;
    while (!folders.empty() || !pages.empty()) {
        for (; !folders.empty() && std::ssize(pages) < kMostRequestsInFlight; folders.pop_front()) {
            const std::string& folder = folders.front();
            const auto known = outermost_->folders_.find(folder);
            if (known == outermost_->folders_.end()) {
                pages.push_back({folder, {}, store()->start_listing(folder, "")});
                continue;
            }
            for (const ListedObject& entry : known->second.entries) {
                if (goes_below && entry.is_folder && !entry.name.starts_with('.'))
                    folders.push_back(folder + "/" + entry.name);
            }
        }
        if (pages.empty()) return;
        Page page = std::move(pages.front());
        pages.pop_front();
        const HttpReply& reply = page.transfer->await();
        try {
            if (reply.status != 200)
                throw DataError(page.folder, page.transfer->request().account->refusal(reply));
            if (const std::string next = read_listing_page(page.folder, reply.text(), page.entries);
                !next.empty()) {
                page.transfer = store()->start_listing(page.folder, next);
                pages.push_back(std::move(page));
                continue;
            }
        } catch (const DataError&) {
            outermost_->folders_[page.folder].fault = std::current_exception();
            continue;
        }
        std::ranges::sort(page.entries, {}, place_in_listing);
        const auto repeats = std::ranges::unique(page.entries, {}, place_in_listing);
        page.entries.erase(repeats.begin(), repeats.end());
        for (const ListedObject& entry : page.entries) {
            if (!entry.is_folder) store()->learn(page.folder + "/" + entry.name, entry);
        }
        outermost_->folders_[page.folder].entries = std::move(page.entries);
        if (goes_below) folders.push_back(page.folder);
    }
}

const Opening::Listing& Opening::listing_of(const std::string& folder) {
    if (!is_in_bucket(folder)) throw DataError(shown_name(folder), "a web server's folders cannot be listed");
    const std::string name = without_last_slash(folder);
    list({name}, false);
    const Folder& listed = outermost_->folders_.at(name);
    if (listed.fault) std::rethrow_exception(listed.fault);
    return listed.entries;
}

void Opening::list_all_below(const std::string& folder) {
    if (is_in_bucket(folder)) list({without_last_slash(folder)}, true);
}

std::optional<bool> Opening::is_listed(const std::string& url, bool as_folder) const {
    const std::size_t slash = url.rfind('/');
    const auto parent = outermost_->folders_.find(url.substr(0, slash));
    if (parent == outermost_->folders_.end() || parent->second.fault) return std::nullopt;
    return std::ranges::binary_search(parent->second.entries,
                                      std::tuple(std::string_view(url).substr(slash + 1), as_folder), {},
                                      place_in_listing);
}

bool Opening::is_folder(const std::string& url) {
    if (!is_in_bucket(url)) return false;
    if (const std::optional<bool> listed = is_listed(without_last_slash(url), true)) return *listed;
    try {
        return !listing_of(url).empty();
    } catch (const DataError&) {
        return false;
    }
}

bool Opening::is_object(const std::string& url) {
    if (const std::optional<bool> listed = is_listed(url, false)) return *listed;
    try {
        return store()->facts_of(url).size >= 0;
    } catch (const DataError&) {
        return false;
    }
}

}  // namespace feedscope

#pragma once
#include <map>

#include "feedscope/store/remote_store.h"

namespace feedscope {

// While it lives, the URLs that this thread names belong to one store, and each folder of a bucket is listed
// only once. An Opening within another stands for that one.
class Opening {
public:
    using Listing = std::vector<ListedObject>;  // in byte order

    // `disk` is the budget for copies.
    explicit Opening(const Budget& disk = Budget::automatic(10));
    // Goes on with a store from before.
    explicit Opening(std::shared_ptr<RemoteStore> store);
    Opening(const Opening&) = delete;
    Opening& operator=(const Opening&) = delete;
    ~Opening();

    const std::shared_ptr<RemoteStore>& store();
    // Null if no URL has been named.
    const std::shared_ptr<RemoteStore>& store_if_any() const noexcept { return outermost_->store_; }

    // Data that was opened to write a pipeline for it is opened again at once, to run. So that nothing is
    // fetched twice, the first leaves what it has seen, and the next for that path goes on from there, if it
    // comes soon.
    void leave_for_next(const std::string& path) const;
    void take_up_what_was_left(const std::string& path);

    // Empty if there is no such folder. Throws DataError.
    const Listing& listing_of(const std::string& folder);
    // Lists many folders at once. Faults are left for listing_of().
    void list_all_below(const std::string& folder);

    // Both are false for what cannot be listed or read.
    bool is_folder(const std::string& url);
    bool is_object(const std::string& url);

private:
    struct Folder {
        Listing entries;
        std::exception_ptr fault;
    };

    struct Left;
    static Left& left();

    void list(std::deque<std::string> folders, bool goes_below);
    // Empty unless its folder has been listed.
    std::optional<bool> is_listed(const std::string& url, bool as_folder) const;

    Opening* outermost_;
    Budget disk_;
    std::shared_ptr<RemoteStore> store_;
    std::map<std::string, Folder> folders_;
};

}  // namespace feedscope

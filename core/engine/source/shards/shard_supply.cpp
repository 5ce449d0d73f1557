#include "feedscope/source/shards/shard_supply.h"

#include "feedscope/base/url.h"
#include "feedscope/store/opening.h"

namespace feedscope {
namespace {

std::shared_ptr<const OpenFile> earlier_copy(const OpenFile& remote) {
    return remote.remote()->store().copy_of(remote.remote()->url(), {0, remote.size()});
}

}  // namespace

ShardSupply::ShardSupply(std::vector<std::string> shards, std::optional<ScratchFile>& scratch)
    : shards_(std::move(shards)), scratch_(scratch), is_downloaded_(shards_.size()) {
    if (shards_.empty() || !is_url(shards_.front())) return;
    const std::shared_ptr<RemoteStore> store = Opening().store();
    store->look_up(shards_);
    std::vector<Piece> wanted;
    for (std::size_t number = 0; number < shards_.size(); ++number) {
        const auto file = std::make_shared<const OpenFile>(shards_[number]);
        is_downloaded_[number] = store->known_facts(shards_[number]) && !earlier_copy(*file) &&
                                 !(takes_ranges(*file) && has_kept_index(*file));
        if (is_downloaded_[number]) wanted.push_back({file, {0, file->size()}});
    }
    downloads_ = Downloads(std::move(wanted));
}

ShardSupply::Shard ShardSupply::next() {
    passing_.reset();
    const std::size_t number = given_++;
    const auto file = std::make_shared<const OpenFile>(shards_.at(number));
    if (file->remote() == nullptr) return {file};
    if (is_downloaded_[number]) return copied(file, downloads_);
    if (const std::shared_ptr<const OpenFile> copy = earlier_copy(*file)) return {copy, {}, copy};
    if (std::optional<std::vector<KeptMember>> kept = load_kept_index(*file))
        return {nullptr, std::move(*kept), file};
    Downloads alone({{file, {0, file->size()}}});
    return copied(file, alone);
}

ShardSupply::Shard ShardSupply::copied(const std::shared_ptr<const OpenFile>& remote, Downloads& downloads) {
    RemoteStore& store = remote->remote()->store();
    if (store.take_disk(remote->size(), !takes_ranges(*remote))) {
        const std::shared_ptr<const OpenFile> copy = downloads.copy_next(scratch(remote->name()));
        store.add_copy(remote->remote()->url(), {0, remote->size()}, copy);
        return {copy, {}, copy};
    }
    ScratchFile passing(remote->name());
    passing_ = downloads.copy_next(passing);
    return {passing_, {}, remote};
}

}  // namespace feedscope

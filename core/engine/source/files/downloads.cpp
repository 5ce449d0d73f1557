#include "feedscope/source/files/downloads.h"

namespace feedscope {
namespace {

constexpr std::int64_t kChunkBytes = 4 * kMiB;
constexpr std::int64_t kMostBytesAhead = 128 * kMiB;

}  // namespace

bool takes_ranges(const OpenFile& remote) {
    return remote.remote()->store().facts_of(remote.remote()->url()).takes_ranges;
}

void Downloads::ask_ahead() {
    while (asked_ < wanted_.size() && bytes_ahead_ < kMostBytesAhead &&
           std::ssize(chunks_) < kMostRequestsInFlight) {
        const auto& [file, range] = wanted_[asked_];
        const std::int64_t bytes =
            std::min(range.bytes - asked_bytes_, takes_ranges(*file) ? kChunkBytes : range.bytes);
        chunks_.push_back(
            {asked_, bytes,
             file->remote()->start({range.offset + asked_bytes_, bytes}, RemoteStore::Use::Run)});
        bytes_ahead_ += bytes;
        asked_bytes_ += bytes;
        if (asked_bytes_ < range.bytes) continue;
        ++asked_;
        asked_bytes_ = 0;
    }
}

std::shared_ptr<const OpenFile> Downloads::copy_next(ScratchFile& scratch) {
    const std::size_t piece = copied_++;
    const auto& [file, range] = wanted_.at(piece);
    scratch.check_room(range.bytes);
    const std::int64_t start = scratch.size();
    for (ask_ahead(); !chunks_.empty() && chunks_.front().piece <= piece; ask_ahead()) {
        const Chunk chunk = std::move(chunks_.front());
        chunks_.pop_front();
        bytes_ahead_ -= chunk.bytes;
        if (chunk.piece == piece) scratch.append(file->remote()->await(*chunk.transfer));
    }
    return std::make_shared<OpenFile>(*file, scratch.file(), ByteRange{start, scratch.size() - start});
}

std::shared_ptr<const OpenFile> copy_of(const Piece& piece, bool is_needed) {
    const RemoteObject& object = *piece.file->remote();
    std::shared_ptr<const OpenFile> copy = object.store().copy_of(object.url(), piece.range);
    if (copy || !object.store().take_disk(piece.range.bytes, is_needed)) return copy;
    ScratchFile scratch(piece.file->name());
    copy = Downloads({piece}).copy_next(scratch);
    object.store().add_copy(object.url(), piece.range, copy);
    return copy;
}

}  // namespace feedscope

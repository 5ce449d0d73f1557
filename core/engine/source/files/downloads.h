#pragma once
#include <deque>

#include "feedscope/source/files/scratch_file.h"
#include "feedscope/store/remote_store.h"

namespace feedscope {

// Copies stretches of remote files to this machine, one after another, with many requests in flight.
class Downloads {
public:
    explicit Downloads(std::vector<Piece> wanted) : wanted_(std::move(wanted)) {}

    // Appends the next to `scratch`, and gives a file that stands for it. After a DataError, the one after it
    // is next.
    std::shared_ptr<const OpenFile> copy_next(ScratchFile& scratch);

private:
    struct Chunk {
        std::size_t piece = 0;
        std::int64_t bytes = 0;
        std::shared_ptr<const Transfer> transfer;
    };

    void ask_ahead();

    std::vector<Piece> wanted_;
    std::size_t copied_ = 0;
    std::size_t asked_ = 0;         // in full
    std::int64_t asked_bytes_ = 0;  // of the one after those
    std::deque<Chunk> chunks_;
    std::int64_t bytes_ahead_ = 0;
};

bool takes_ranges(const OpenFile& remote);

// Of that stretch of a remote file, in a scratch file of its own. Null if the store's budget has no room,
// unless it is needed.
std::shared_ptr<const OpenFile> copy_of(const Piece& piece, bool is_needed);

}  // namespace feedscope

#include "feedscope/source/stored_samples.h"

#include <cstring>

#include "feedscope/base/bytes.h"

namespace feedscope {

std::span<const std::byte> StoredSample::piece(std::size_t number) const noexcept {
    for (std::span rest = bytes_;; --number) {
        std::int64_t length = 0;
        std::memcpy(&length, rest.data(), kLengthBytes);
        if (number == 0) return rest.subspan(kLengthBytes, length);
        rest = rest.subspan(kLengthBytes + length);
    }
}

StoredSample StoredSamples::fetch(std::int64_t index, std::vector<std::byte>& memory) const {
    return SampleFetch(*this, index, RemoteStore::Use::Look).await(memory);
}

std::int64_t StoredSamples::size_of(std::int64_t index) const {
    std::int64_t bytes = 0;
    for (const Piece& piece : pieces_of(index)) {
        if (std::vector<std::byte> memory; piece.range.bytes == ByteRange::kWhole)
            return std::ssize(fetch(index, memory).bytes());
        bytes += StoredSample::kLengthBytes + piece.range.bytes;
    }
    return bytes;
}

void StoredSamples::expect(std::span<const std::int64_t> indices) const {
    if (!is_remote()) return;
    prepare(indices);
    for (const std::int64_t index : indices) {
        try {
            SampleFetch(*this, index, RemoteStore::Use::Look).start();
        } catch (const DataError&) {
            continue;  // the look itself says so
        }
    }
}

void StoredSamples::fetch_and_decode(std::int64_t index, SampleBuffer& buffer) const {
    const StoredSample sample = fetch(index, buffer.encoded);
    decode(index, sample, buffer);
    buffer.stored_bytes = std::ssize(sample.bytes());
}

void SampleFetch::start(const std::vector<Piece>& pieces) {
    const std::lock_guard lock(mutex_);
    if (has_started_) return;
    transfers_.clear();
    for (const Piece& piece : pieces) {
        const RemoteObject* const remote = piece.file->remote();
        transfers_.push_back(remote != nullptr ? remote->start(piece.range, use_) : nullptr);
    }
    has_started_ = true;
}

std::optional<std::int64_t> SampleFetch::bytes() {
    const std::lock_guard lock(mutex_);
    std::int64_t sum = 0;
    for (const std::shared_ptr<const Transfer>& transfer : transfers_) {
        const std::optional<std::int64_t> own = transfer ? transfer->body_bytes() : 0;
        if (!own) return std::nullopt;
        sum += *own;
    }
    return sum;
}

StoredSample SampleFetch::await(std::vector<std::byte>& memory) {
    const std::vector<Piece> pieces = samples_.pieces_of(index_);
    start(pieces);
    std::int64_t end = 0;
    const auto room_for = [&](std::int64_t bytes) {
        const std::int64_t first = end + StoredSample::kLengthBytes;
        if (std::ssize(memory) < first + bytes) memory.resize(first + bytes);
        return std::span(memory).subspan(first, bytes);
    };
    for (std::size_t number = 0; const auto& [file, range] : pieces) {
        std::int64_t length = 0;
        try {
            if (transfers_[number]) {
                const std::span<const std::byte> bytes = file->remote()->await(*transfers_[number]);
                length = std::ssize(bytes);
                copy_bytes(bytes, room_for(length).data());
            } else {
                file->check_readable(range.bytes);
                length = file->read_at(range.offset, room_for(range.bytes));
            }
        } catch (const DataError& error) {
            throw samples_.fault_in(index_, number, error);
        }
        std::memcpy(&memory[end], &length, sizeof length);
        end += StoredSample::kLengthBytes + length;
        ++number;
    }
    return StoredSample(std::span(memory).first(end));
}

}  // namespace feedscope

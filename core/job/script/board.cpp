#include "feedscope/script/board.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/block/value_at.h"
#include "feedscope/script/stack_reader.h"

namespace feedscope {
namespace {

std::optional<SampleOrigin> sample_in(const Board::Slot& slot) {
    const std::int64_t place = slot.place;
    const std::string indices = slot.samples.read();
    if (place < 0 || place >= std::ssize(indices) / 8) return std::nullopt;
    const auto index = element_at<std::int64_t>(std::as_bytes(std::span(indices)).data(), place);
    const std::string origins = slot.origins.read();
    std::size_t start = 0;
    for (std::int64_t passed = 0; passed < place && start < origins.size(); ++passed)
        start = std::min(origins.find('\0', start), origins.size()) + 1;
    const std::size_t end = origins.find('\0', start);
    return SampleOrigin{index, end == std::string::npos || end == start ? fmt::format("dataset[{}]", index)
                                                                        : origins.substr(start, end - start)};
}

}  // namespace

void Board::Text::write(std::string_view text) {
    ++version_;
    size_ = text.copy(bytes_.data(), bytes_.size());
    ++version_;
}

std::string Board::Text::read() const {
    const std::uint64_t version = version_;
    std::string text(bytes_.data(), std::min(size_, bytes_.size()));
    std::atomic_thread_fence(std::memory_order_acquire);
    return version % 2 == 0 && version == version_ ? text : "";
}

int Board::make_file(std::int64_t slots) {
    const int file = memfd_create("feedscope", MFD_CLOEXEC);
    if (file >= 0 && ftruncate(file, slots * static_cast<off_t>(sizeof(Slot))) == 0 &&
        fcntl(file, F_SETFL, O_APPEND) == 0)
        return file;
    const std::string reason = system_reason();
    close(file);
    throw Error("cannot share memory with the workers: " + reason);
}

Board::Board(int descriptor, std::int64_t slots) {
    void* const memory =
        mmap(nullptr, slots * sizeof(Slot), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (memory == MAP_FAILED) throw Error("cannot share memory with the workers: " + system_reason());
    slots_ = {static_cast<Slot*>(memory), static_cast<std::size_t>(slots)};
}

Board::~Board() {
    munmap(slots_.data(), slots_.size_bytes());
}

Nanoseconds Board::time_in_long_sample(std::int64_t slot, Nanoseconds from, Nanoseconds to) const {
    const Slot& seen = slots_[slot % slots_.size()];
    const Nanoseconds start = seen.sample_start;
    const bool is_in_one = seen.batch_start != 0 && seen.place != kNoSample && to - start >= kLongSample;
    return std::max<Nanoseconds>({is_in_one ? to - std::max(from, start) : 0,
                                  std::min(to, seen.long_end.load()) - std::max(from, seen.long_start.load()),
                                  0});
}

std::optional<Board::Sighting> Board::sight(std::optional<std::int64_t> slot) const {
    const auto age = [](const Slot& each) {
        return each.batch_start > 0 ? each.batch_start.load() : INT64_MAX;
    };
    const std::int64_t chosen = slot.value_or(std::ranges::min_element(slots_, {}, age) - slots_.begin());
    if (chosen < 0 || chosen >= std::ssize(slots_) || slots_[chosen].batch_start == 0) return std::nullopt;
    const Slot& seen = slots_[chosen];
    Sighting sighting{chosen, seen.sample_start, sample_in(seen)};
    if (seen.stack_time >= sighting.sample_start) sighting.stack = unpack_stack(seen.stack.read());
    return sighting;
}

}  // namespace feedscope

#pragma once
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace stand_in {

// Prints what a real card might have let pass, and ends the process.
[[noreturn]] void fault(const std::string& message);

// For each stream, by its number: how many of its operations are known to be over.
class Clock {
public:
    std::int64_t of(std::size_t stream) const { return stream < ticks_.size() ? ticks_[stream] : 0; }
    void advance(std::size_t stream);
    void learn(const Clock& other);

private:
    std::vector<std::int64_t> ticks_;
};

struct Access {
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;
    bool writes = false;

    auto operator<=>(const Access&) const = default;
};

// Finds two uses of the same memory, one of them a write, with no event between them. That does not depend
// on which of them happens to run first.
class Hazards {
public:
    // `known` is what had to be over before this operation of `stream` could start, and the operation itself.
    void check(std::size_t stream, const Clock& known, const Access& access, const char* operation);

    // Every operation that has yet to run starts after the first `ticks` of this stream.
    void forget(std::size_t stream, std::int64_t ticks);

private:
    struct Use {
        std::int64_t tick = 0;
        const char* operation = nullptr;
    };

    std::map<std::size_t, std::map<Access, Use>> by_stream_;
};

}  // namespace stand_in

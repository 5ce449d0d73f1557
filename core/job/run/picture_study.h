#pragma once
#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "feedscope/prefetch/loader_parts.h"
#include "feedscope/trace/picture_records.h"

namespace feedscope {

// Notes the sizes of the first pictures that a loader decodes, and times a few of them at several sides, on a
// thread of its own. It works on copies of the files that the workers have in hand, so it fetches nothing.
class PictureStudy {
public:
    // Of the loader that will be made from `parts`.
    static std::shared_ptr<PictureStudy> attach_to(LoaderParts& parts);
    explicit PictureStudy(const LoaderParts& parts);

    // Nothing is timed before this.
    void begin(const Recipe& recipe);
    // What is new since the last call. Any thread may ask.
    PictureRecords take();

private:
    struct Specimen {
        std::int64_t sample = 0;
        std::vector<std::byte> file;
        Extent extent;
    };

    void note(std::int64_t sample, std::span<const std::byte> file, Extent extent);
    void time_specimens(const Recipe::Output& output, const std::stop_token& stop);

    const std::int64_t first_to_time_;  // those before it may be the first batch's
    std::atomic<bool> wants_sizes_ = true;
    std::atomic<bool> wants_specimen_ = true;

    std::mutex mutex_;
    std::condition_variable_any has_specimen_;
    std::int64_t seen_ = 0;
    std::optional<Specimen> specimen_;
    PictureRecords news_;
    std::jthread thread_;
};

}  // namespace feedscope

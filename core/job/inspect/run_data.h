#pragma once
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "feedscope/codec/picture.h"
#include "feedscope/pipeline/pipeline.h"
#include "feedscope/source/sample_reader.h"

namespace feedscope {

struct RowLook;

// The data behind a pipeline or a session, opened when it is first needed. Any thread may call it.
class RunData {
public:
    // With `why_not`, it is never opened.
    explicit RunData(SourceSettings source, std::string why_not = {})
        : source_(std::move(source)), why_not_(std::move(why_not)) {}

    const SourceSettings& source() const noexcept { return source_; }
    // Throws Error with the reason why the data is not at hand, and tries again at the next call.
    std::shared_ptr<const SampleReader> reader() const;

private:
    const SourceSettings source_;
    const std::string why_not_;
    mutable std::mutex mutex_;
    mutable std::shared_ptr<const SampleReader> reader_;
};

// What lets a person recognise a sample. A part that neither the session nor the data has is empty.
struct SampleCard {
    std::string origin;
    std::string type;  // as stored: "3×375×500 uint8"
    std::string label;
    std::int64_t bytes = 0;
    std::optional<Picture> picture;       // as stored, shrunk to `longest_side`
    std::shared_ptr<const RowLook> look;  // without the data: one of its stored views
};

// The session's word counts where the data now has another sample under that number.
// `data` may be null, and `session` empty. What is stored of it at `step` comes before its other views.
// Throws SessionError.
SampleCard sample_card(const RunData* data, const std::filesystem::path& session, std::int64_t sample,
                       int longest_side, std::optional<std::int64_t> step = {});

// Those of `among`, or of all, whose name below the data's folder holds the text, in any case of its ASCII
// letters. Throws Error.
std::vector<std::int64_t> samples_named(const RunData& data, std::string_view text,
                                        const std::optional<std::vector<std::int64_t>>& among,
                                        const std::stop_token& stop);

// A line for each field: its name, shape, dtype and content id. Throws Error.
std::string describe_blocks(const SampleReader& reader, std::int64_t sample);

}  // namespace feedscope

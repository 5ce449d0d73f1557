#pragma once
#include <string>
#include <vector>

#include "feedscope/base/error.h"
#include "feedscope/source/open_source.h"
#include "support/helpers.h"

// These read into memory that is not zero, so that padding which a source leaves alone shows.
namespace feedscope::test {

inline std::string one_by_one(const SampleReader& source, const std::vector<std::int64_t>& indices) {
    std::string samples;
    for (const std::int64_t index : indices) {
        SampleBuffer buffer{.bytes = std::vector(source.layout().bytes_at({}), std::byte{'?'})};
        source.read(index, buffer);
        samples.append(reinterpret_cast<const char*>(buffer.bytes.data()), buffer.bytes.size());
    }
    return samples;
}

inline std::string in_bulk(const SampleReader& source, const std::vector<std::int64_t>& indices) {
    std::string samples(indices.size() * source.layout().bytes_at({}), '?');
    SampleBuffer scratch;
    source.read_many(indices, reinterpret_cast<std::byte*>(samples.data()), scratch);
    return samples;
}

inline std::string padded(std::string field) {
    field.resize(round_up(std::ssize(field), SampleLayout::kAlignment));
    return field;
}

template <class Exception = DataError>
std::string refusal_of(const SourceSettings& settings) {
    return message_of<Exception>([&] { open_source(settings); });
}

}  // namespace feedscope::test

#include "feedscope/inspect/run_data.h"

#include <fmt/format.h>

#include "feedscope/augment/preview.h"
#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/block/cid.h"
#include "feedscope/block/value_at.h"
#include "feedscope/chart/listing.h"
#include "feedscope/inspect/row_look.h"
#include "feedscope/session/session_reader.h"
#include "feedscope/source/open_source.h"

namespace feedscope {
namespace {

void fill_from(const SampleReader& reader, std::int64_t sample, int longest_side, SampleCard& card) {
    SampleBuffer buffer;
    reader.read(sample, buffer);
    const SampleLayout& layout = reader.layout();
    const auto bytes_of = [&](std::size_t field) {
        return buffer.bytes.data() + layout.offset_of(field, buffer.extent);
    };
    const std::size_t main = layout.main_field();
    const ArrayType type = layout.fields[main].type_at(buffer.extent);
    card.type = type.to_string();
    card.bytes = layout.bytes_at(buffer.extent);
    card.picture = preview(type, bytes_of(main), Chain({}, layout, main), longest_side);
    if (const auto label = layout.find("label");
        label && layout.fields[*label].bytes_at(buffer.extent) == size_of(layout.fields[*label].type.dtype)) {
        const auto number = value_at<double>(layout.fields[*label].type.dtype, bytes_of(*label), 0);
        const std::vector<std::string> names = reader.class_names();
        card.label = fmt::to_string(number);
        if (number >= 0 && number < static_cast<double>(names.size()))
            card.label += ", " + names[static_cast<std::size_t>(number)];
    }
}

std::optional<ViewRecord> stored_view(const SessionReader& session, std::int64_t sample,
                                      std::optional<std::int64_t> step) {
    std::optional<ViewRecord> found;
    if (std::optional<Portrait> portrait = session.portrait(sample, step)) found = std::move(portrait->view);
    for (ViewRecord& view : session.views()) {
        if (view.key.sample == sample && (!found || found->step != step)) found = std::move(view);
    }
    return found;
}

}  // namespace

std::shared_ptr<const SampleReader> RunData::reader() const {
    if (!why_not_.empty()) throw DataError(source_.path, why_not_);
    const std::lock_guard lock(mutex_);
    if (!reader_) reader_ = open_source(source_);
    return reader_;
}

SampleCard sample_card(const RunData* data, const std::filesystem::path& session, std::int64_t sample,
                       int longest_side, std::optional<std::int64_t> step) {
    SampleCard card;
    std::string recorded_name;
    std::optional<std::int64_t> recorded_samples;
    if (!session.empty()) {
        const SessionReader recording(session);
        const RunInfo info = recording.info();
        // A place in an epoch names no sample.
        if (!info.offers().indices) return card;
        card.origin = recording.origin(sample);
        recorded_name = short_origin(card.origin, info.source_path);
        if (!info.is_uncounted()) recorded_samples = info.samples;
    }
    try {
        const std::shared_ptr<const SampleReader> reader = data != nullptr ? data->reader() : nullptr;
        const bool is_same = reader && reader->has(sample) &&
                             (card.origin.empty() ? !recorded_samples || reader->size() == *recorded_samples
                                                  : short_origin(reader->origin(sample),
                                                                 data->source().path) == recorded_name);
        if (is_same) {
            card.origin = reader->origin(sample);
            fill_from(*reader, sample, longest_side, card);
            return card;
        }
    } catch (const Error&) {
        card.picture.reset();
    }
    if (session.empty()) return card;
    if (const std::optional<ViewRecord> view = stored_view(SessionReader(session), sample, step)) {
        card.look = std::make_shared<const RowLook>(look_of(*view));
        card.label = card.look->label;
        if (card.origin.empty()) card.origin = view->origin;
    }
    return card;
}

std::vector<std::int64_t> samples_named(const RunData& data, std::string_view text,
                                        const std::optional<std::vector<std::int64_t>>& among,
                                        const std::stop_token& stop) {
    const std::shared_ptr<const SampleReader> reader = data.reader();
    const std::string wanted = lower_case(text);
    std::vector<std::int64_t> found;
    for (std::int64_t i = 0; i < (among ? std::ssize(*among) : reader->size()) && !stop.stop_requested();
         ++i) {
        const std::int64_t sample = among ? (*among)[i] : i;
        if (sample < 0) continue;
        if (lower_case(short_origin(reader->origin(sample), data.source().path)).find(wanted) !=
            std::string::npos)
            found.push_back(sample);
    }
    return found;
}

std::string describe_blocks(const SampleReader& reader, std::int64_t sample) {
    constexpr std::size_t kMostFieldsShown = 6;
    if (!reader.has(sample)) throw ConfigError(fmt::format("The data has no sample {}.", sample));
    SampleBuffer buffer;
    reader.read(sample, buffer);
    const SampleLayout& layout = reader.layout();
    std::vector<std::string> lines;
    for (std::size_t field = 0; field < std::min(layout.fields.size(), kMostFieldsShown); ++field) {
        const ArrayType type = layout.fields[field].type_at(buffer.extent);
        const std::span bytes(buffer.bytes.data() + layout.offset_of(field, buffer.extent), type.bytes());
        lines.push_back(fmt::format("{} · {} · {}", layout.fields[field].name, type.to_string(),
                                    Cid::of(bytes).to_string()));
    }
    if (layout.fields.size() > lines.size())
        lines.push_back(fmt::format("and {} more", layout.fields.size() - lines.size()));
    return fmt::to_string(fmt::join(lines, "\n"));
}

}  // namespace feedscope

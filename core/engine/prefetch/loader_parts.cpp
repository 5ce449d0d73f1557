#include "feedscope/prefetch/loader_parts.h"

#include <fmt/format.h>

#include "feedscope/base/error.h"
#include "feedscope/device/array_copies.h"
#include "feedscope/prefetch/batch_finisher.h"
#include "feedscope/prefetch/loader_sizing.h"
#include "feedscope/source/open_source.h"
#include "feedscope/store/remote_store.h"
#include "feedscope/tier/cached_source.h"

namespace feedscope {
namespace {

// From the next run on, it would shift the numbers of the classes after it.
void refuse_cache_among_classes(const Pipeline& settings, const SampleReader& reader) {
    const std::filesystem::path& folder = settings.tiers.disk_dir;
    const std::string inside = folder.lexically_relative(settings.source.path).string();
    if (!reader.layout().varies_in_size() || !reader.layout().find("label") || inside.empty() ||
        inside.starts_with('.'))
        return;
    if (inside.find('/') != std::string::npos && exists(folder.parent_path())) return;
    throw ConfigError(
        fmt::format("tiers.disk_dir is {}, which would count as a class of the pictures beside it; choose a "
                    "folder elsewhere, or start its name with a dot",
                    folder.string()));
}

}  // namespace

LoaderParts LoaderParts::of(const Pipeline& pipeline) {
    return {open_source(pipeline.source, pipeline.tiers.disk_for_downloads()), pipeline, pipeline.run.epochs};
}

DeviceInfo LoaderParts::device_info() const {
    if (device) return device->info();
    const std::string& name = settings.loader.device;
    DeviceInfo found = find_device(name);
    if (found.kind != DeviceKind::Cuda) return found;
    if (const std::string obstacle = framework.why_no_cards(); !obstacle.empty()) {
        if (name == "auto") return find_device("cpu");
        throw DeviceError(fmt::format("batches cannot go to \"{}\": {}", name, obstacle));
    }
    if (found.name == name) return found;
    const std::int64_t in_turn = share_of_host(settings.loader).local_rank() % cuda_cards();
    return find_device(fmt::format("cuda:{}", framework.current_card().value_or(in_turn)));
}

std::shared_ptr<Device> LoaderParts::opened_device() const {
    if (device) return device;
    return open_device(device_info(), framework,
                       std::min(kLargestStagingBudget, share_of_host(settings.loader).memory() / 8));
}

Recipe LoaderParts::recipe() const {
    std::shared_ptr<const SampleReader> source = reader;
    if (!source) throw ConfigError("expected a dataset, found a null pointer");
    const TierSettings& tiers = settings.tiers;
    if (!tiers.disk.is_off() && !tiers.disk_dir.empty() && !source->identity().name.empty()) {
        refuse_cache_among_classes(settings, *source);
        // Later runs must choose alike, so this does not go by what fits today.
        const bool keeps_stored =
            source->stored() != nullptr && source->layout().varies_in_size() &&
            (tiers.keep == Keep::Encoded || (tiers.keep == Keep::Auto && source->store()));
        source = std::make_shared<CachedSource>(
            source,
            DiskCache::Options{tiers.disk_dir, tiers.disk,
                               source->store() ? source->store()->disk_bytes() : 0},
            keeps_stored);
    }
    return {source,
            settings.transform,
            settings.source.on_error,
            {settings.loader.output_dtype, settings.loader.channels_last, settings.loader.batch_size == 1}};
}

ArrayBatch LoaderParts::example(const Recipe& recipe) const {
    ArrayBatch batch{.keys = {{.seed = settings.run.seed}}};
    const std::shared_ptr<Device> target = opened_device();
    for (const Recipe::Output& output : recipe.outputs()) {
        const ArrayType row = recipe.delivered(batch.fields.size());
        batch.fields.push_back(
            copy_on_device(StridedArray::on_host({row.dtype, row.shape.stacked(1)}), *target));
        batch.names.push_back(output.name);
    }
    if (transform) apply_transform(transform, batch);
    return batch;
}

}  // namespace feedscope

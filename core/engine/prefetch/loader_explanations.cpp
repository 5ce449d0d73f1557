#include <fmt/format.h>

#include "feedscope/pipeline/schema.h"
#include "feedscope/prefetch/loader_engine.h"

namespace feedscope {
namespace {

bool is_derived(const ExperimentSeed& seeds) {
    const ExperimentSeed derived = ExperimentSeed::from_master(seeds.master);
    return seeds.data_shuffle == derived.data_shuffle && seeds.weight_init == derived.weight_init &&
           seeds.dropout == derived.dropout;
}

}  // namespace

void ArrayLoader::Engine::explain_choices(const LoaderParts& parts) {
    if (!modest_pool_reason_.empty() && settings_.loader.mode == LoaderMode::Auto &&
        tiers_.budgets()[Tier::Vram] == 0)
        mode_.reason = modest_pool_reason_;
    setup_.decisions.insert(setup_.decisions.begin(),
                            {"mode", std::string(name_of(mode_.mode)), mode_.reason});
    if (!modest_pool_reason_.empty())
        setup_.decisions.push_back({"vram", format_bytes(tiers_.budgets()[Tier::Vram]), modest_pool_reason_});
    if (!keep_.reason.empty())
        setup_.decisions.push_back({"keep", keep_.is_encoded ? "encoded" : "decoded", keep_.reason});
    if (parts.trust == Trust::Unshared)
        setup_.decisions.push_back(
            {"reading", "on demand",
             "the script may use the dataset too, unless it gives workers or prefetch"});
    Findings others = cached_ != nullptr ? cached_->cache().findings() : Findings();
    others.warnings.insert(others.warnings.end(), tiers_.warnings().begin(), tiers_.warnings().end());
    add_readers_warnings(others);
    for (const SourceChoice& choice : recipe_.reader().choices())
        others.decisions.push_back({std::string(Decision::kData), choice.key, choice.to_string()});
    setup_.take_from(others);

    if (const auto& seeds = parts.seeds; seeds && !is_derived(*seeds)) {
        setup_.decisions.push_back({"seeds", "given",
                                    fmt::format("data_shuffle is {}, weight_init {} and dropout {}",
                                                seeds->data_shuffle, seeds->weight_init, seeds->dropout)});
    }
    for (const Recipe::Expressions& expressions : recipe_.expressions(device_->info().kind))
        setup_.decisions.push_back(
            {"expression", std::string(name_of(expressions.backend)),
             expressions.to_string() +
                 (expressions.backend == Backend::Gpu ? "" : "; each worker runs its own rows")});
    if (recipe_.mix() && schedule_.batch_size() == 1)
        setup_.warnings.push_back(recipe_.mix()->name() + " mixes nothing, since loader.batch_size is 1");
    if (const std::int64_t views = settings_.loader.views();
        parts.sampler && views > 1 && parts.sampler->size() == schedule_.samples()) {
        setup_.warnings.push_back(
            fmt::format("the sampler has as many picks as there are samples, but with augment {0} it chooses "
                        "among {1} picks, of which pick p is sample p / {0}",
                        views, views * schedule_.samples()));
    }
    if (const LoaderSettings& loader = settings_.loader;
        !loader.drop_last && !loader.shuffle && loader.world_size > 1) {
        const std::int64_t picks =
            parts.sampler ? parts.sampler->size() : schedule_.samples() * loader.views();
        const std::int64_t in_last_step = picks % (loader.batch_size * loader.world_size);
        if (in_last_step > 0 && in_last_step < loader.world_size) {
            setup_.warnings.push_back(
                fmt::format("so that every sample is delivered once, the ranks from {} on take one step "
                            "fewer, and a collective in "
                            "each step would hang; reduce after the loop, or set loader.drop_last = true",
                            in_last_step));
        }
    }
    if (settings_.loader.device == "auto" && !parts.device) {
        std::string warning = idle_card_warning();
        if (device_->info().kind != DeviceKind::Cuda && cuda_cards() > 0)
            warning =
                "this machine has an NVIDIA card, but batches are on the CPU: " + framework_.why_no_cards();
        if (!warning.empty()) setup_.warnings.push_back(std::move(warning));
    }
}

void ArrayLoader::Engine::add_readers_warnings(Findings& findings) {
    const std::vector<std::string> all = recipe_.reader().warnings();
    findings.warnings.insert(findings.warnings.end(), all.begin() + warnings_told_, all.end());
    warnings_told_ = std::ssize(all);
}

}  // namespace feedscope

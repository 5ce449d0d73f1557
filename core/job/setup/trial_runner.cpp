#include "feedscope/setup/trial_runner.h"

#include <cstdlib>
#include <thread>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/sleep.h"
#include "feedscope/run/run_loop.h"
#include "feedscope/session/session_reader.h"
#include "feedscope/source/open_source.h"
#include "feedscope/source/stored_samples.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

constexpr double kProbeSeconds = 0.7;
constexpr std::int64_t kProbeSteps = 4;
constexpr std::chrono::milliseconds kPoll{50};

// It has no identity, so no stage keeps it.
class SomeSamples final : public SampleReader, public StoredSamples {
public:
    SomeSamples(std::shared_ptr<const SampleReader> all, std::int64_t count)
        : all_(std::move(all)), count_(count) {
        set_notes({.store = all_->store(), .kind = all_->kind()});
    }

    std::int64_t size() const noexcept override { return count_; }
    const SampleLayout& layout() const noexcept override { return all_->layout(); }
    std::int64_t class_count() const override { return all_->class_count(); }
    std::string origin(std::int64_t index) const override { return all_->origin(among_all(index)); }
    Extent extent(std::int64_t index) const override { return all_->extent(among_all(index)); }
    void read(std::int64_t index, SampleBuffer& buffer) const override {
        all_->read(among_all(index), buffer);
    }

    const StoredSamples* stored() const noexcept override {
        return all_->stored() != nullptr ? this : nullptr;
    }
    bool is_remote() const noexcept override { return all_->stored()->is_remote(); }
    std::vector<Piece> pieces_of(std::int64_t index) const override {
        return all_->stored()->pieces_of(among_all(index));
    }
    DataError fault_in(std::int64_t index, std::size_t piece, const DataError& error) const override {
        return all_->stored()->fault_in(among_all(index), piece, error);
    }
    void decode(std::int64_t index, StoredSample sample, SampleBuffer& buffer) const override {
        all_->stored()->decode(among_all(index), sample, buffer);
    }
    Extent extent_of(std::int64_t index, StoredSample sample) const override {
        return all_->stored()->extent_of(among_all(index), sample);
    }
    void prepare(std::span<const std::int64_t> indices) const override {
        std::vector<std::int64_t> own(indices.begin(), indices.end());
        for (std::int64_t& index : own) index = among_all(index);
        all_->stored()->prepare(own);
    }

private:
    std::int64_t among_all(std::int64_t index) const {
        return index * (all_->size() / count_) + index * (all_->size() % count_) / count_;
    }

    std::shared_ptr<const SampleReader> all_;
    std::int64_t count_;
};

bool has_probed_enough(const fs::path& file) {
    try {
        const SessionReader session(file);
        return session.state().elapsed_s >= kProbeSeconds && session.step_count() >= kProbeSteps;
    } catch (const SessionError&) {
        return false;  // the run has not begun
    }
}

}  // namespace

TrialRunner::TrialRunner(const SourceSettings& source, const RunControl& control)
    : reader_(open_source(source)), control_(control) {
    std::string name = fs::temp_directory_path() / "feedscope-trials-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) throw FileError("cannot make " + name + ": " + system_reason());
    folder_ = name;
}

TrialRunner::~TrialRunner() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
}

std::int64_t TrialRunner::samples() const {
    return reader_->size();
}

fs::path TrialRunner::probe(Pipeline pipeline) const {
    if (pipeline.loader.mode == LoaderMode::Resident) pipeline.loader.mode = LoaderMode::Auto;
    pipeline.run.epochs = std::max(pipeline.run.epochs, kProbeSteps);
    return run(pipeline, samples(), true);
}

fs::path TrialRunner::run(const Pipeline& pipeline, std::int64_t samples) const {
    return run(pipeline, samples, false);
}

fs::path TrialRunner::run(Pipeline pipeline, std::int64_t samples, bool is_brief) const {
    pipeline.guards.action = GuardAction::Log;
    pipeline.run.record = true;
    fs::path session = folder_ / "trial.feedscope";
    fs::remove(session);
    RunControl control;
    const std::jthread watch([&](const std::stop_token& stop) {
        while (!control_.stopped() && !(is_brief && has_probed_enough(session))) {
            if (!sleep_unless_stopped(stop, kPoll)) return;
        }
        control.stop();
    });
    run_loop(
        [&] {
            return LoaderParts{std::make_shared<SomeSamples>(reader_, samples), pipeline};
        },
        {.epochs = pipeline.run.epochs, .session = session}, control);
    return session;
}

}  // namespace feedscope

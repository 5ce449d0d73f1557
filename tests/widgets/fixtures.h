#pragma once
#include <fmt/format.h>

#include "feedscope/run/runner.h"
#include "feedscope/setup/open_pipeline.h"
#include "support/helpers.h"
#include "support/pictures.h"

// Pipelines, data and sessions for the window to open.
namespace feedscope::test {

inline constexpr const char* kEndless = "[workload]\nkind = 'fixed'\nstep_ms = 5\n[run]\nepochs = 100000\n";

// 256 samples in 8 steps an epoch. `more` begins inside [source].
inline std::filesystem::path synthetic(const Scratch& folder, const std::string& more,
                                       const std::string& name = "made") {
    std::filesystem::path file = folder / (name + ".toml");
    write_file(
        file,
        "[loader]\nbatch_size = 32\n[source]\nkind = 'synthetic'\nsamples = 256\nshape = [1, 8, 8]\n" + more);
    return file;
}

// JPEGs of 60×80 to 66×80 in two classes. Sample i is at photo(folder, i).
inline constexpr int kPhotos = 24;
inline std::filesystem::path photo(const Scratch& folder, int sample) {
    return folder / "photos" / fmt::format("{}/{:02}.jpg", sample < kPhotos / 2 ? "cats" : "dogs", sample);
}
inline std::filesystem::path photos(const Scratch& folder) {
    for (int i = 0; i < kPhotos; ++i) write_picture(photo(folder, i), wavy_picture(60 + i % 7, 80, i));
    return folder / "photos";
}

// Runs it to its end without a window, and returns its session.
inline std::filesystem::path recorded(const std::filesystem::path& pipeline,
                                      const Overrides& overrides = {}) {
    return run_pipeline({open_pipeline(pipeline, overrides)}, RunControl()).session;
}

}  // namespace feedscope::test

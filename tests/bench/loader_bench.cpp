// What the benchmarks cannot do from Python.
//
//   loader_bench decode FOLDER THREADS             whole JPEG files a second, from memory to RGB
//   loader_bench photos FOLDER COUNT               makes JPEG files of a photo's size, in ten classes
//   loader_bench write ROW_BYTES ROWS THREADS      rows a second, set to a constant in batches' buffers
//   loader_bench feed DATA COUNTER SESSION K=V...  trains until killed, unrecorded if SESSION is empty, and
//                                                  counts the steps after the first epoch in the file COUNTER
#include <fcntl.h>
#include <fmt/format.h>
#include <hwy/cache_control.h>
#include <hwy/highway.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdio>  // jpeglib.h needs FILE
#include <cstring>
#include <thread>

#include <jpeglib.h>

#include "feedscope/base/files.h"
#include "feedscope/prefetch/array_loader.h"
#include "feedscope/run/built_in_models.h"
#include "feedscope/run/run_loop.h"
#include "feedscope/setup/open_pipeline.h"
#include "feedscope/source/files/data_files.h"

namespace feedscope::bench {
namespace {

constexpr Nanoseconds kLength = 1'500'000'000;

// `work` takes the thread's number and how often that thread has called it before.
double calls_a_second(int threads, const std::function<void(int, std::int64_t)>& work) {
    std::atomic<std::int64_t> calls = 0;
    const Nanoseconds start = now();
    {
        std::vector<std::jthread> crew;
        crew.reserve(threads);
        for (int thread = 0; thread < threads; ++thread) {
            crew.emplace_back([&, thread] {
                std::int64_t own = 0;
                while (now() - start < kLength) work(thread, own++);
                calls += own;
            });
        }
    }
    return static_cast<double>(calls) / to_seconds(now() - start);
}

double decode(const std::filesystem::path& folder, int threads) {
    std::vector<std::vector<std::byte>> files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
        if (entry.is_regular_file()) read_data_file(entry.path(), files.emplace_back());
    }
    return calls_a_second(threads, [&](int thread, std::int64_t call) {
        const std::vector<std::byte>& file = files[(call * threads + thread) % files.size()];
        jpeg_error_mgr errors{};
        jpeg_decompress_struct jpeg{.err = jpeg_std_error(&errors)};
        jpeg_create_decompress(&jpeg);
        jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(file.data()), file.size());
        jpeg_read_header(&jpeg, TRUE);
        jpeg_start_decompress(&jpeg);
        std::vector<JSAMPLE> row(std::size_t{jpeg.output_width} * jpeg.output_components);
        for (JSAMPROW start = row.data(); jpeg.output_scanline < jpeg.output_height;)
            jpeg_read_scanlines(&jpeg, &start, 1);
        jpeg_destroy_decompress(&jpeg);
    });
}

// Waves, which tell the class, under enough noise to give about 100 kB a file.
void make_photos(const std::filesystem::path& folder, int count) {
    constexpr int kWidth = 500;
    constexpr int kHeight = 375;
    constexpr int kClasses = 10;
    for (int number = 0; number < count; ++number) {
        jpeg_error_mgr errors{};
        jpeg_compress_struct jpeg{.err = jpeg_std_error(&errors)};
        jpeg_create_compress(&jpeg);
        unsigned char* file = nullptr;
        unsigned long bytes = 0;
        jpeg_mem_dest(&jpeg, &file, &bytes);
        jpeg.image_width = kWidth;
        jpeg.image_height = kHeight;
        jpeg.input_components = 3;
        jpeg.in_color_space = JCS_RGB;
        jpeg_set_defaults(&jpeg);
        jpeg_set_quality(&jpeg, 90, TRUE);
        jpeg_start_compress(&jpeg, TRUE);
        Rng rng(number);
        std::vector<JSAMPLE> row(3 * kWidth);
        for (JSAMPROW start = row.data(); jpeg.next_scanline < kHeight;
             jpeg_write_scanlines(&jpeg, &start, 1)) {
            for (int at = 0; at < 3 * kWidth; ++at) {
                const double wave = std::sin(0.01 * (at + (number % kClasses) * jpeg.next_scanline) + at % 3);
                row[at] = static_cast<JSAMPLE>(96 + 90 * wave + 60 * rng.f32());
            }
        }
        jpeg_finish_compress(&jpeg);
        const std::filesystem::path of_class = folder / std::to_string(number % kClasses);
        make_folder(of_class);
        write_file(of_class / fmt::format("{}.jpg", number), {reinterpret_cast<const char*>(file), bytes});
        jpeg_destroy_compress(&jpeg);
        std::free(file);
    }
}

// The quicker of memset() and stores that pass the caches by. A batch's bytes are a multiple of 64.
double write(std::int64_t row_bytes, std::int64_t rows, int threads) {
    constexpr int kBuffersEach = 2;
    const std::int64_t bytes = row_bytes * rows;
    std::vector<Memory> buffers;
    for (int i = 0; i < kBuffersEach * threads; ++i)
        std::memset(buffers.emplace_back(allocate_host(bytes)).get(), 0, bytes);
    const auto buffer = [&](int thread, std::int64_t call) {
        return buffers[call % kBuffersEach * threads + thread].get();
    };
    const double plain = calls_a_second(
        threads, [&](int thread, std::int64_t call) { std::memset(buffer(thread, call), 1, bytes); });
    const double streamed = calls_a_second(threads, [&](int thread, std::int64_t call) {
        namespace hn = hwy::HWY_NAMESPACE;
        const hn::CappedTag<std::uint32_t, 4> words;
        auto* const start = reinterpret_cast<std::uint32_t*>(buffer(thread, call));
        for (std::int64_t at = 0; at < bytes / 4; at += static_cast<std::int64_t>(hn::Lanes(words)))
            hn::Stream(hn::Set(words, 1), words, start + at);
        hwy::FlushStream();
    });
    return std::max(plain, streamed) * static_cast<double>(rows);
}

class Counted final : public LoopModel {
public:
    Counted(LoopModel& inner, const std::string& counter)
        : inner_(inner),
          steps_(static_cast<std::int64_t*>(mmap(nullptr, sizeof *steps_, PROT_WRITE | PROT_READ, MAP_SHARED,
                                                 open(counter.c_str(), O_RDWR), 0))) {}

    std::int64_t classes(std::string_view field) const override { return inner_.classes(field); }
    std::unique_ptr<ModelStep> step(ArrayBatch& batch, Guarding guarding) override {
        if (batch.keys.front().epoch > 0) ++*steps_;
        return inner_.step(batch, guarding);
    }

private:
    LoopModel& inner_;
    std::int64_t* steps_;
};

void feed(std::span<const std::string> words) {
    constexpr std::int64_t kEpochs = 1'000'000;
    Pipeline pipeline = open_pipeline(words[0], {words.begin() + 3, words.end()});
    pipeline.run.epochs = kEpochs;
    LoaderParts parts = LoaderParts::of(pipeline);
    const RunControl control;
    const std::unique_ptr<LoopModel> model = make_loop_model(parts, parts.recipe(), control);
    Counted counted(*model, words[1]);
    if (!words[2].empty()) {
        run_loop([&] { return parts; },
                 {.epochs = kEpochs, .model = &counted, .session = words[2], .overwrite = true}, control);
        return;
    }
    ArrayLoader loader(parts);
    for (std::int64_t epoch = 0; epoch < kEpochs; ++epoch) {
        for (ArrayLoader::Epoch batches = loader.epoch(epoch); auto batch = batches.next();)
            counted.step(*batch, {});
    }
}

}  // namespace
}  // namespace feedscope::bench

// NOLINTNEXTLINE(bugprone-exception-escape): a benchmark that throws has nothing to report.
int main(int argc, char** argv) {
    feedscope::let_torch_threads_sleep();
    namespace bench = feedscope::bench;
    const std::vector<std::string> words(argv + 1, argv + argc);
    if (words.size() == 3 && words[0] == "decode") {
        fmt::print("{}\n", bench::decode(words[1], std::stoi(words[2])));
    } else if (words.size() == 3 && words[0] == "photos") {
        bench::make_photos(words[1], std::stoi(words[2]));
    } else if (words.size() == 4 && words[0] == "write") {
        fmt::print("{}\n", bench::write(std::stoll(words[1]), std::stoll(words[2]), std::stoi(words[3])));
    } else if (words.size() >= 4 && words[0] == "feed") {
        bench::feed(std::span(words).subspan(1));
    } else {
        fmt::print(stderr, "the benchmarks run this program\n");
        return 2;
    }
}

// What a watched loader's batches hold, and what is needed to make them again.
#include "bindings.h"
#include "feedscope/base/error.h"
#include "feedscope/script/array_figures.h"
#include "feedscope/script/script_session.h"
#include "feedscope/script/stack_reader.h"
#include "feedscope/script/twister.h"
#include "feedscope/script/watched_loader.h"
#include "feedscope/session/session_edits.h"
#include "feedscope/session/session_reader.h"
#include "keys.h"

namespace feedscope::python {
namespace {

std::string string_of(const py::bytes& bytes) {
    return {bytes.c_str(), bytes.size()};
}

py::bytes bytes_of(const std::string& string) {
    return py::bytes(string.data(), string.size());
}

TwisterWords words_of(const py::bytes& bytes) {
    TwisterWords words;
    if (bytes.size() != sizeof words) throw py::value_error("these are not the words of a Mersenne Twister");
    std::memcpy(words.data(), bytes.c_str(), sizeof words);
    return words;
}

void bind_figures(py::module_& module) {
    using State = std::tuple<bool, bool, std::int64_t, double, double, double, double>;
    py::class_<ArrayFigures>(module, "Figures")
        .def(py::init<>())
        .def_ro("checksum", &ArrayFigures::checksum)
        .def_ro("is_sampled", &ArrayFigures::is_sampled)
        .def_ro("has_non_finite", &ArrayFigures::has_non_finite)
        .def_ro("count", &ArrayFigures::count)
        .def_ro("min", &ArrayFigures::min)
        .def_ro("max", &ArrayFigures::max)
        .def_ro("mean", &ArrayFigures::mean)
        .def_prop_ro("std", &ArrayFigures::deviation)
        .def("merge", &ArrayFigures::merge)
        .def("__getstate__",
             [](const ArrayFigures& self) {
                 return State(self.is_sampled, self.has_non_finite, self.count, self.min, self.max, self.mean,
                              self.squares);
             })
        .def("__setstate__", [](ArrayFigures& self, const State& state) {
            std::apply([&](auto... parts) { new (&self) ArrayFigures{0, parts...}; }, state);
        });
    module.def("figures_of", figures_of);
    module.def("count_in_rows", count_in_rows);
    module.def("thumbnail_of", [](const StridedArray& picture, const std::string& facts) {
        ViewRecord view{.facts = facts};
        portray(view, picture);
        return py::make_tuple(view.format, bytes_of(view.thumbnail), view.facts);
    });
}

void add_stacks(LoopRecords& records, const py::list& looks, const std::vector<std::int64_t>& samples) {
    for (const py::handle look : looks) {
        const auto [stack, place, is_asleep, time] =
            py::cast<std::tuple<py::bytes, std::int64_t, bool, Nanoseconds>>(look);
        records.stack_samples.push_back(
            {unpack_stack({stack.c_str(), stack.size()}),
             0 <= place && place < std::ssize(samples) ? std::optional(samples[place]) : std::nullopt,
             is_asleep, to_ms(time)});
    }
}

void bind_records(py::module_& module) {
    py::class_<LoopRecords>(module, "Records")
        .def(py::init<>())
        .def("add_stacks", add_stacks)
        .def("add_replay",
             [](LoopRecords& self, const py::bytes& recipe) {
                 self.replays.push_back({0, string_of(recipe)});
             })
        .def("add_generator_state",
             [](LoopRecords& self, std::int64_t id, const py::bytes& state) {
                 self.generator_states.push_back({id, string_of(state)});
             })
        .def(
            "add_portrait",
            [](LoopRecords& self, std::int64_t row, std::int64_t stage, const Text& title,
               std::optional<std::int64_t> sample, const Text& origin, const std::string& format,
               const py::bytes& thumbnail, const std::string& facts) {
                self.portraits.push_back({{.row = row,
                                           .key = {sample.value_or(0)},
                                           .origin = origin,
                                           .format = format,
                                           .thumbnail = string_of(thumbnail),
                                           .facts = facts},
                                          sample.has_value(),
                                          stage,
                                          title});
            },
            "row"_a, "stage"_a, "title"_a, "sample"_a.none(), "origin"_a, "format"_a, "thumbnail"_a,
            "facts"_a)
        .def("add_batch",
             [](LoopRecords& self, const std::vector<KeyTuple>& keys, const std::vector<Text>& origins,
                const std::vector<Text>& names, const std::vector<StridedArray>& fields, bool is_in_order,
                const std::string& reason, const std::vector<double>& oddness) {
                 KeptBatch& kept = self.batches.emplace_back(
                     kept_batch(0, batch_from(keys, names, fields),
                                std::vector<std::string>(origins.begin(), origins.end())));
                 for (KeptRow& row : kept.rows)
                     std::tie(row.in_order, row.reason, row.oddness) = std::tuple(
                         is_in_order, reason, row.row < std::ssize(oddness) ? oddness[row.row] : 0);
             })
        .def("set_values",
             [](LoopRecords& self, std::int64_t first_step, const Text& name, const std::string& dtype,
                const ArrayFigures& all) {
                 self.values.push_back({0, first_step, 0, name, dtype, all.count, all.is_sampled, all.min,
                                        all.max, all.mean, all.deviation()});
             })
        .def(
            "set_tokens",
            [](LoopRecords& self, std::int64_t rows, std::int64_t positions,
               std::optional<std::int64_t> padding, std::int64_t label_positions, std::int64_t targets,
               std::int64_t rows_without_targets) {
                self.tokens.push_back(
                    {0, rows, positions, padding, label_positions, targets, rows_without_targets});
            },
            "rows"_a, "positions"_a, "padding"_a.none(), "label_positions"_a, "targets"_a,
            "rows_without_targets"_a);
    module.def("add_to_session",
               [](const Text& file, LoopRecords& records, std::int64_t step, std::int64_t epoch) {
                   add_to_session(file.c_str(), of_step(std::move(records), step, epoch));
               });
}

void bind_replay(py::module_& module) {
    module.def("twists_between", [](const py::bytes& earlier, const py::bytes& later, std::int64_t most) {
        return twists_between(words_of(earlier), words_of(later), most);
    });
    module.def("twisted", [](const py::bytes& bytes, std::int64_t twists) {
        TwisterWords words = words_of(bytes);
        for (; twists > 0; --twists) twist(words);
        return py::bytes(words.data(), sizeof words);
    });
    py::class_<SessionReader>(module, "SessionReader")
        .def("__init__",
             [](SessionReader* self, const Text& file) { new (self) SessionReader(file.c_str()); })
        .def("info", &SessionReader::info)
        .def("step_count", &SessionReader::step_count)
        .def("why_no_replay", &SessionReader::why_no_replay)
        .def("epoch_of", [](const SessionReader& self,
                            std::int64_t step) { return self.step(step).value_or(StepRecord()).epoch; })
        .def("samples_of",
             [](const SessionReader& self, std::int64_t step) {
                 std::vector<std::int64_t> samples;
                 for (const PickTrace& pick : self.picks(step)) samples.push_back(pick.sample);
                 return samples;
             })
        .def("is_kept", [](const SessionReader& self,
                           std::int64_t step) { return std::ranges::count(self.kept_steps(), step) > 0; })
        .def("recipe_of",
             [](const SessionReader& self, std::int64_t step) { return bytes_of(self.replay_recipe(step)); })
        .def("generator_state",
             [](const SessionReader& self, std::int64_t id) { return bytes_of(self.generator_state(id)); });
}

}  // namespace

void bind_batch_records(py::module_& module) {
    bind_figures(module);
    bind_records(module);
    bind_replay(module);
}

}  // namespace feedscope::python

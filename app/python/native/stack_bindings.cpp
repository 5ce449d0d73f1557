#include "bindings.h"
#include "feedscope/script/seat.h"
#include "feedscope/script/stall_watch.h"
#include "stacks.h"

namespace feedscope::python {
namespace {

std::uintptr_t thread_state() {
    return reinterpret_cast<std::uintptr_t>(PyThreadState_Get());
}

void bind_layout(py::module_& module) {
    py::class_<PythonLayout>(module, "PythonLayout")
        .def(py::new_([](const py::dict& found) {
            const auto offset = [&](const char* name) { return py::cast<std::int64_t>(found[name]); };
            const auto folders = py::cast<std::vector<Text>>(found["library_folders"]);
            return PythonLayout{py::cast<std::vector<std::int64_t>>(found["to_frame"]),
                                offset("frame_caller"),
                                offset("frame_code"),
                                offset("frame_instruction"),
                                offset("code_file"),
                                offset("code_name"),
                                offset("code_lines"),
                                offset("code_first_line"),
                                offset("code_instructions"),
                                offset("ascii_text"),
                                offset("other_text"),
                                py::cast<std::uintptr_t>(found["code_type"]),
                                {folders.begin(), folders.end()},
                                py::cast<Text>(found["our_folder"])};
        }))
        .def("is_own", [](const PythonLayout& self, const Text& file) { return self.is_own(file); })
        .def("read_own_stack", [](const PythonLayout& self) {
            return frames_of(StackReader(self).read(thread_state(), 0).value_or(Stack()));
        });
    module.def("thread_state", thread_state);
}

void bind_board(py::module_& module) {
    py::class_<Board>(module, "Board")
        .def(py::new_(
            [](int descriptor, std::int64_t slots) { return std::make_shared<Board>(descriptor, slots); }))
        .def("time_in_long_sample", &Board::time_in_long_sample)
        .def_static("make_file", &Board::make_file)
        .def("size", [](const Board& self) { return self.slots().size_bytes(); })
        .def("pids",
             [](const Board& self) {
                 std::vector<std::int64_t> pids;
                 for (const Board::Slot& slot : self.slots()) pids.push_back(slot.pid);
                 return pids;
             })
        .def(
            "sight",
            [](const Board& self, std::optional<std::int64_t> slot) -> py::object {
                const std::optional<Board::Sighting> seen = self.sight(slot);
                if (!seen) return py::none();
                std::vector<std::pair<std::int64_t, Text>> samples;
                if (seen->sample) samples.emplace_back(seen->sample->sample, Text{seen->sample->origin});
                return py::make_tuple(seen->slot, seen->sample_start, samples, frames_of(seen->stack));
            },
            "slot"_a.none());
    py::class_<Seat>(module, "Seat")
        .def(py::new_([](std::shared_ptr<Board> board, std::int64_t slot, std::optional<PythonLayout> layout,
                         Nanoseconds run_start) {
                 return threaded(new Seat(std::move(board), slot, std::move(layout), run_start));
             }),
             "board"_a, "slot"_a, "layout"_a.none(), "run_start"_a)
        .def("begin_batch",
             [](Seat& self, const py::handle& base, const std::vector<std::int64_t>& samples,
                const py::bytes& origins) {
                 self.begin_batch(thread_state(), reinterpret_cast<std::uintptr_t>(base.ptr()), samples,
                                  {origins.c_str(), origins.size()});
             })
        .def("begin_sample", &Seat::begin_sample)
        .def("end_sample", &Seat::end_sample)
        .def("pause", &Seat::pause)
        .def("resume", &Seat::resume)
        .def("queued_time", &Seat::queued_time)
        .def("place", &Seat::place)
        .def("end_batch", [](Seat& self) {
            const auto [times, looks] = self.end_batch();
            py::list packed;
            for (const auto& [stack, place, is_asleep, time] : looks)
                packed.append(py::make_tuple(py::bytes(stack.data(), stack.size()), place, is_asleep, time));
            return py::make_tuple(times, packed);
        });
}

std::shared_ptr<StallWatch> watch_for_stalls(std::optional<PythonLayout> layout, py::callable open_session) {
    return threaded(new StallWatch(std::move(layout), [callable = share(std::move(open_session))] {
        const py::gil_scoped_acquire acquired;
        try {
            py::handle(callable.get())();
        } catch (py::python_error& error) {
            error.discard_as_unraisable("opening a session for a stall");
        }
    }));
}

}  // namespace

void bind_stacks(py::module_& module) {
    bind_layout(module);
    bind_board(module);
    py::class_<StallWatch>(module, "StallWatch")
        .def(py::new_(&watch_for_stalls), "layout"_a.none(), "open_session"_a)
        .def("tell_also", [](StallWatch& self, ScriptSession& session,
                             const RunInfo& info) { self.tell_also(session, info.source_path); })
        .def("ask", &StallWatch::ask)
        .def("await_batch", &StallWatch::await, "board"_a, "slot"_a.none(), "has_workers"_a)
        .def("deliver", &StallWatch::deliver)
        .def("rest", &StallWatch::rest)
        .def("stop", &StallWatch::stop, WithoutGil());
    module.def("begin_other_work", &StallWatch::begin_other_work);
    module.def("end_other_work", &StallWatch::end_other_work);
}

}  // namespace feedscope::python

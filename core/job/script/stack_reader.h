#pragma once
#include <map>
#include <memory>
#include <span>

#include "feedscope/trace/stack.h"

namespace feedscope {

class Descriptor;

// Where this process's Python keeps what a stack is made of, as offsets in bytes. No release promises these,
// so the package finds them in frames and code that it knows.
struct PythonLayout {
    std::vector<std::int64_t>
        to_frame;  // the pointers to follow from a thread's state to its innermost frame
    std::int64_t frame_caller = 0;
    std::int64_t frame_code = 0;
    std::int64_t frame_instruction = 0;
    std::int64_t code_file = 0;
    std::int64_t code_name = 0;
    std::int64_t code_lines = 0;
    std::int64_t code_first_line = 0;
    // 0 in Python 3.10, whose frames count instructions where later ones point at them, and whose table of
    // lines has another format.
    std::int64_t code_instructions = 0;
    std::int64_t ascii_text = 0;
    std::int64_t other_text = 0;
    std::uintptr_t code_type = 0;

    std::vector<std::string> library_folders;
    std::string our_folder;  // whose frames are left out

    bool is_own(const std::string& file) const;
};

// Reads the stack of any of this process's Python threads, without the GIL and without stopping it. It reads
// through /proc/self/mem, so a frame that has just been freed gives an error and never a crash.
// One thread at a time may use it.
class StackReader {
public:
    // Throws FileError.
    explicit StackReader(PythonLayout layout);
    ~StackReader();

    // The frames within the innermost one that runs the code object `base`; none while our own code is
    // running. Empty if `base` was not found, as happens when the thread returns from a function meanwhile.
    // With a `base` of 0 it gives all of them.
    std::optional<Stack> read(std::uintptr_t thread_state, std::uintptr_t base);

private:
    struct Code {
        std::array<std::uintptr_t, 3> parts{};  // tell it from an earlier one at its address
        Frame start;
        std::string lines;
    };

    std::string bytes_at(std::uintptr_t address, std::size_t size) const;
    std::string text_at(std::uintptr_t address) const;
    const Code* code_at(std::uintptr_t address);

    const PythonLayout layout_;
    std::unique_ptr<Descriptor> memory_;
    std::map<std::uintptr_t, Code> codes_;
};

// For another process. Unpacking gives what it can of any bytes.
std::string pack_stack(const Stack& stack);
Stack unpack_stack(std::string_view bytes);

}  // namespace feedscope

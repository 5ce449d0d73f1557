#include "stand_in/kernel_run.h"

#include <algorithm>

// NOLINTBEGIN(bugprone-reserved-identifier): the linker and the compiler choose these names.
// The bounds of this library, where a kernel's constants lie.
extern "C" __attribute__((visibility("hidden"))) const char __ehdr_start[], _end[];

namespace stand_in {
namespace {

// What a launch has read and written of one allocation.
struct Touched {
    Allocation allocation;
    std::array<Access, 2> accesses{{{UINTPTR_MAX, 0, false}, {UINTPTR_MAX, 0, true}}};
};

struct Launch {
    const Machine& machine;
    const char* name;
    int card;
    Index3 grid, block, block_at, thread_at;
    std::vector<Touched> touched;  // the latest first
};

[[gnu::tls_model("initial-exec")]] thread_local Launch* running = nullptr;

[[gnu::noinline]] Touched* bring_forward(Launch& launch, std::uintptr_t address) {
    auto found = std::ranges::find_if(launch.touched, [&](const Touched& each) {
        return each.allocation.begin <= address && address < each.allocation.end;
    });
    if (found == launch.touched.end()) {
        if (address >= reinterpret_cast<std::uintptr_t>(__ehdr_start) &&
            address < reinterpret_cast<std::uintptr_t>(_end))
            return nullptr;
        const Allocation* const allocation = launch.machine.allocation_at(address);
        if (allocation == nullptr || allocation->card == kPinned)
            fault(std::string("a host pointer, or one beyond its allocation, in the kernel ") + launch.name);
        if (allocation->card != launch.card)
            fault(std::string("another card's pointer in the kernel ") + launch.name);
        found = launch.touched.insert(found, {*allocation});
    }
    std::iter_swap(launch.touched.begin(), found);
    return &launch.touched.front();
}

[[gnu::always_inline]] inline void check_access(const void* memory, std::size_t bytes, bool writes) {
    Launch* const launch = running;
    const auto address = reinterpret_cast<std::uintptr_t>(memory);
    // A thread's own variables lie between this frame and the launch's.
    const char here = 0;
    if (launch == nullptr || (address > reinterpret_cast<std::uintptr_t>(&here) && memory < launch)) return;
    Touched* touched = launch->touched.data();
    if (launch->touched.empty() || address < touched->allocation.begin || address >= touched->allocation.end)
        touched = bring_forward(*launch, address);
    if (touched == nullptr) return;
    if (address + bytes > touched->allocation.end)
        fault(std::string("a pointer beyond its allocation in the kernel ") + launch->name);
    Access& access = touched->accesses[writes ? 1 : 0];
    access.begin = std::min(access.begin, address);
    access.end = std::max(access.end, address + bytes);
}

}  // namespace

Index3 thread_index() {
    return running->thread_at;
}
Index3 block_index() {
    return running->block_at;
}
Index3 block_size() {
    return running->block;
}
Index3 grid_size() {
    return running->grid;
}

void run_grid(Machine& machine, Stream& stream, const Clock& known, const KernelEntry& kernel, Index3 grid,
              Index3 block, const void* rows) {
    const Time start = std::chrono::steady_clock::now();
    Launch launch{machine, kernel.name, stream.card, grid, block};
    running = &launch;
    // Backwards, so that nothing can rely on the order in which a host's loop would go.
    for (launch.block_at.y = grid.y; launch.block_at.y-- > 0;) {
        for (launch.block_at.x = grid.x; launch.block_at.x-- > 0;) {
            for (launch.thread_at.x = block.x; launch.thread_at.x-- > 0;) kernel.run(rows);
        }
    }
    running = nullptr;
    stream.busy_until += std::chrono::steady_clock::now() - start;
    for (const Touched& touched : launch.touched) {
        for (const Access& access : touched.accesses) {
            if (access.end > 0) machine.touch(stream, known, access, kernel.name);
        }
    }
}

}  // namespace stand_in

// What the compiler calls from kernels.cpp.
#define STAND_IN_HOOKS(kind, bytes)                                   \
    extern "C" void __tsan_##kind##read##bytes(const void* memory) {  \
        stand_in::check_access(memory, bytes, false);                 \
    }                                                                 \
    extern "C" void __tsan_##kind##write##bytes(const void* memory) { \
        stand_in::check_access(memory, bytes, true);                  \
    }
STAND_IN_HOOKS(, 1)
STAND_IN_HOOKS(, 2)
STAND_IN_HOOKS(, 4)
STAND_IN_HOOKS(, 8)
STAND_IN_HOOKS(, 16)
STAND_IN_HOOKS(unaligned_, 2)
STAND_IN_HOOKS(unaligned_, 4)
STAND_IN_HOOKS(unaligned_, 8)
STAND_IN_HOOKS(unaligned_, 16)

extern "C" {
void __tsan_read_range(const void* memory, std::size_t bytes) {
    stand_in::check_access(memory, bytes, false);
}
void __tsan_write_range(const void* memory, std::size_t bytes) {
    stand_in::check_access(memory, bytes, true);
}
void __tsan_init() {}
void __tsan_func_entry(void* /*caller*/) {}
void __tsan_func_exit() {}
void __ubsan_handle_type_mismatch_v1(void* /*type*/, void* /*memory*/) {
    stand_in::fault(std::string("a misaligned address in the kernel ") + stand_in::running->name);
}
}
// NOLINTEND(bugprone-reserved-identifier)

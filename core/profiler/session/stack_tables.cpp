#include "feedscope/session/stack_tables.h"

#include <algorithm>

#include "feedscope/session/source_file.h"

namespace feedscope {

std::int64_t FrameStore::id_of(const Stack& stack, const Database& database) {
    std::int64_t caller = 0;
    for (const Frame& frame : stack) {
        const auto [known, is_new] = ids_.try_emplace({caller, frame}, std::ssize(ids_) + 1);
        if (is_new) insert(database, FrameNode{known->second, caller, frame, checksum_of_file(frame.file)});
        caller = known->second;
    }
    return caller;
}

std::uint32_t FrameStore::checksum_of_file(const std::string& file) {
    const auto [known, is_new] = checksums_.try_emplace(file, 0);
    if (const auto source = is_new ? read_source_file(file) : std::nullopt;
        source && source->written_at <= started_at_)
        known->second = source->checksum;
    return known->second;
}

Stack stored_stack(const Database& database, std::int64_t id) {
    Stack stack;
    while (id > 0) {
        const std::vector<FrameNode> nodes = select<FrameNode>(database, "WHERE id = ? AND caller < id", id);
        if (nodes.empty()) break;
        stack.push_back(nodes[0].frame);
        id = nodes[0].caller;
    }
    std::ranges::reverse(stack);
    return stack;
}

}  // namespace feedscope

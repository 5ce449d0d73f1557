#pragma once
#include <stop_token>

#include "feedscope/chart/listing.h"
#include "feedscope/session/session_reader.h"

// What the inspector says of a selection.
namespace feedscope {

struct InspectorSection {
    Listing listing;
    std::vector<Stretch> bar;  // above the rows
    std::string text;          // below them
};

struct Inspection {
    struct Command {
        std::string label;
        Link link;
    };

    std::string title;
    std::string subtitle;
    std::string sentence;
    std::vector<InspectorSection> sections;
    std::vector<Command> commands;
};

// With nothing selected.
Inspection inspect_run(const SessionReader& session);
// For one step, what is said depends on the page in front.
Inspection inspect_step(const SessionReader& session, std::int64_t number, PageId page);
// Reads them in stretches, so that a writer is not held up. The result is worthless once `stop` is set.
Inspection inspect_steps(const std::filesystem::path& session, StepRange range, const std::stop_token& stop);

// A section of names and values.
InspectorSection facts_section(std::string title, std::vector<ListingRow> facts);
ListingRow fact(std::string name, Cell value, std::optional<Link> link = {});

}  // namespace feedscope

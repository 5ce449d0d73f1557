#pragma once
#include <filesystem>
#include <stop_token>

#include "feedscope/chart/listing.h"
#include "feedscope/pages/code/annotated_source.h"
#include "feedscope/pages/code/flame_graph.h"

// Every number and caption of the Code page.
namespace feedscope {

struct CodeRequest {
    enum class Scope : std::uint8_t { Judged, WholeRun, Selected };

    Scope scope = Scope::Judged;
    Selection selection;
    // Whose file to show. Without one, it is the selected stack's line, or else the top line.
    std::optional<Frame> line;
};

// Lines to choose from, with the frame of each row.
struct LineList {
    Listing listing;
    std::vector<Frame> frames;
};

struct CodeView {
    std::string sampled;  // how much, and in which steps
    std::string why_empty;
    std::vector<FlameBox> flame;
    LineList top;
    LineList stack;  // the selected one
    std::optional<Frame> line;
    AnnotatedSource source;
};

// Follows one run, live or finished: make a new one if another run replaces the file. One thread may use it
// at a time.
class CodeFollower {
public:
    explicit CodeFollower(std::filesystem::path session) : session_(std::move(session)) {}

    // While the scope stays the same, it reads only the samples that are new. Throws SessionError.
    CodeView look(const CodeRequest& request, const std::stop_token& stop = {});

private:
    StackTime time_in(const SessionReader& session, const Selection& scope, const std::stop_token& stop);

    std::filesystem::path session_;
    Selection scope_;
    StackTime settled_;  // of the scope's steps before `settled_end_`, to which nothing will be added
    std::int64_t settled_end_ = 0;
};

}  // namespace feedscope

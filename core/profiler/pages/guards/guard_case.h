#pragma once
#include "feedscope/pages/guards/evidence.h"
#include "feedscope/session/session_reader.h"

namespace feedscope {

// All that is said and shown of one violation.
struct GuardCase {
    struct Fact {
        std::string name;
        std::string value;
    };

    std::int64_t number = 0;
    Violation violation;
    std::string headline;
    std::string finding;      // the message, without any advice that follows it
    std::string when;         // "finite · step 431 · epoch 1 · at 0:59"
    std::vector<Fact> facts;  // its key, field, file and content id, as far as they are known
    std::string advice;
    std::optional<Evidence> evidence;
    std::vector<EvidencePicture> pictures;
    std::string why_no_evidence;
    bool has_kept_batch = false;
};

// Damaged evidence is no error: the case says so. `tolerance` is the run's guards.tolerance.
GuardCase open_case(const SessionReader& session, const Violation& violation, std::int64_t number,
                    double tolerance, int longest_picture_side);

}  // namespace feedscope

#pragma once
#include "feedscope/verdict/loop_figures.h"
#include "feedscope/verdict/verdict.h"

// The part of diagnose() that is about a user's own loop.
namespace feedscope {

// Adds advice and notes on the settings of a watched DataLoader, as a script spells them.
void advise_on_dataloader(const SessionReader& session, std::span<const EpochRecord> epochs,
                          const EpochRecord& judged, Verdict& verdict);

// On pauses, workers' memory and waiting for other ranks; a sentence for each that is notable.
std::vector<std::string> notes_on_loop(const RunInfo& info, const EpochRecord& judged,
                                       const LoopFigures& figures);

}  // namespace feedscope

#pragma once

namespace feedscope {

// What a session can show or do. RunInfo::offers() alone decides, and pages ask this, not whose loader or
// loop it was.
struct Offers {
    bool tiers = true;     // which tier served each sample, why not a faster one, and what each holds
    bool indices = true;   // a sample's number is its index in the dataset, and not just a count
    bool replay = true;    // any view can be made again from its key
    bool pipeline = true;  // its settings are a whole pipeline file, which --set can change
    bool what_if = true;   // other settings can be predicted
    bool trials = true;    // Feedscope can run it again
    bool schedule = true;  // the number of its steps and each sample's next use are known ahead
    // Reading is timed apart from decoding, and each stage over all threads. Otherwise they have PyTorch's
    // names.
    bool own_stages = true;
    bool batch_guards = true;  // the guards check each batch, and not only a logged loss
    bool model = true;         // the loop sees the model: its loss, classes and weights

    bool script_figures = false;  // a script's pauses, curves and waits for other ranks
    bool stacks = false;          // the lines of Python that make its batches
    bool worker_memory = false;   // of each of a DataLoader's processes
};

}  // namespace feedscope

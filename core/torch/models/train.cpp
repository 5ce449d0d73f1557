#include "feedscope/models/train.h"

#include "feedscope/models/workload_model.h"
#include "feedscope/run/run_loop.h"

namespace feedscope {

RunOutcome train(const DataLoader::Builder& loader, const TrainRequest& request, const RunControl& control) {
    const std::unique_ptr<LoopModel> model =
        request.model != nullptr ? loop_model_of({request.model, [](Workload*) {}}) : nullptr;
    if (!model) keep_torch_to_usable_cores();
    return run_loop([&] { return loader.parts(); },
                    {request.epochs, model.get(), request.session, request.overwrite, request.on_started,
                     request.listener},
                    control);
}

}  // namespace feedscope

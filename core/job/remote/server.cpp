#include "feedscope/remote/server.h"

#include <unistd.h>

#include "feedscope/base/explain.h"
#include "feedscope/remote/job_transfer.h"
#include "feedscope/remote/launch.h"

namespace feedscope {
namespace {

// While it waits to send, it holds a moment of the session, and the run's log grows.
constexpr std::chrono::seconds kPatienceWithFollower{60};

void answer_on_launch(const nlohmann::json& request, std::optional<Launch>& launch, Wire& wire) {
    if (!launch) launch.emplace(request.at("id").get<std::string>());
    if (request.contains("order")) launch->start(request["order"]);
    wire.send(launch->news(request.at("output_from"), request.at("stop")));
}

}  // namespace

void serve() {
    if (isatty(STDIN_FILENO) != 0)
        throw Error(
            "Feedscope itself starts `feedscope serve` through ssh; open ssh://HOST/PATH on your desktop");
    Wire wire(STDIN_FILENO, STDOUT_FILENO, kPatienceWithFollower);
    JobSender sender;
    std::optional<Launch> launch;
    try {
        for (wire.greet();;) {
            const nlohmann::json request = wire.receive().head;
            try {
                if (request.at("ask") == "changes") {
                    sender.answer(request, wire);
                } else if (request["ask"] == "launch") {
                    answer_on_launch(request, launch, wire);
                } else {
                    if (launch) launch->forget();
                    wire.send(nlohmann::json::object());
                }
            } catch (const LinkLost&) {
                throw;
            } catch (const std::exception& error) {
                wire.send({{"error", explain(error)}});
            }
        }
    } catch (const LinkLost&) {
        return;
    }
}

}  // namespace feedscope

#pragma once
#include <nlohmann/json.hpp>
#include <optional>

#include "feedscope/base/clock.h"
#include "feedscope/remote/processes.h"
#include "feedscope/session/writer_process.h"

namespace feedscope {

enum class StopLevel { None, Gently, AtOnce };

struct LaunchOrder {
    std::vector<std::string> words;
    std::string folder;
    std::string prediction;  // as pack_prediction() gives it, for a trial
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LaunchOrder, words, folder, prediction)

struct LaunchNews {
    std::string output;
    std::int64_t output_end = 0;
    std::string session;   // the training loader's, once there is one
    bool is_over = false;  // and its output has all been given
    int status = -1;       // as a shell gives it; -1 if it is not known
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LaunchNews, output, output_end, session, is_over, status)

// A script on this machine. All that is known of it is in a folder of its own, so it outlives the process
// that started it, and another can take it up by its id.
class Launch {
public:
    static std::string new_id();

    explicit Launch(const std::string& id);

    // Does nothing if it has been started. Throws Error.
    void start(const LaunchOrder& order);
    // Stopping goes on only while this is called.
    LaunchNews news(std::int64_t output_from, StopLevel stop);
    // Once its end has been heard.
    void forget() const;

private:
    // Returns whether any process is left.
    bool press_stop(const WriterProcess& leader, bool is_leader_alive, StopLevel stop);
    std::string training_session(bool is_over);

    std::filesystem::path folder_;
    std::optional<ProcessFamily> family_;
    Nanoseconds terminate_at_ = 0;
    bool was_terminated_ = false;
    std::string session_;
    bool is_session_training_ = false;
};

}  // namespace feedscope

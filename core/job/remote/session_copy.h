#pragma once
#include <array>
#include <map>

#include "feedscope/remote/table_rows.h"
#include "feedscope/remote/wire.h"
#include "feedscope/session/publisher.h"

namespace feedscope {

// A local session that a SessionSender keeps level with its own. Readers only ever see a whole moment of it.
// A name and notes that were given to an earlier copy stay.
class SessionCopy {
public:
    explicit SessionCopy(std::filesystem::path file);
    // A run that is still going is marked as no longer heard from.
    ~SessionCopy();
    SessionCopy(const SessionCopy&) = delete;
    SessionCopy& operator=(const SessionCopy&) = delete;

    std::map<std::string, TableDigest> digests() const;
    // Takes what send_changes() sends, and returns whether the run is over.
    bool receive_changes(Wire& wire);
    bool exists() const noexcept { return exists_; }

private:
    void open(const std::filesystem::path& file);
    void take(const WireMessage& message);
    void take_state(const nlohmann::json& state);
    void keep_own_labels();
    void show();

    std::filesystem::path file_;
    std::filesystem::path draft_;
    bool exists_ = false;
    std::filesystem::path labels_file_;
    std::array<std::string, 2> labels_;      // the name and the notes, as they last came
    std::array<std::string, 2> own_labels_;  // where they have been changed here since
    std::optional<Database> database_;
    std::optional<Publisher> publisher_;  // if the folder is on a network file system
};

}  // namespace feedscope

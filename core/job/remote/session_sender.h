#pragma once
#include <map>

#include "feedscope/base/clock.h"
#include "feedscope/remote/table_rows.h"
#include "feedscope/remote/wire.h"

namespace feedscope {

// Sends the rows of a session that a SessionCopy lacks. New rows go at once. Changed and deleted ones are
// found by reading a whole table, which gets a hundredth of the time while the run is going.
class SessionSender {
public:
    // `digests` are the copy's, by table.
    SessionSender(std::filesystem::path file, double started_at, std::map<std::string, TableDigest> digests)
        : file_(std::move(file)), started_at_(started_at), digests_(std::move(digests)) {}

    // Of one moment of the session, ending with its state. If the file has become another run's or is gone,
    // it sends no rows, and returns false.
    bool send_changes(Wire& wire);

private:
    struct Table {
        std::vector<RowPrint> known;  // what the copy has, in order
        Nanoseconds next_reading = 0;
    };

    void send_schema(const Database& database, Wire& wire);
    void settle_digest(const Database& database, const std::string& name, Wire& wire);
    void send_table(const Database& database, const std::string& name, bool is_whole, Wire& wire);

    std::filesystem::path file_;
    double started_at_;
    std::map<std::string, TableDigest> digests_;
    std::map<std::string, Table> tables_;
    std::string level_at_;  // the file's signature when the copy last equalled it
    std::string inode_;
};

}  // namespace feedscope

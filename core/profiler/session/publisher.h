#pragma once
#include <filesystem>

#include "feedscope/base/clock.h"
#include "feedscope/session/file_system.h"

namespace feedscope {

// Keeps a session on a network file system, where neither shared memory nor locks can be relied on. The
// database is written on a local disk, and whole copies replace the session by renaming. So the session is
// never half written, and no reader holds the writer up. Call it from one thread, between transactions.
class Publisher {
public:
    // Takes over the database in `local`, which loses its name: nothing is left however the process ends.
    Publisher(const std::filesystem::path& local, const std::filesystem::path& session);

    // Throws FileError.
    void publish();
    // Publishes if it is urgent, or if copying then takes under a twentieth of the time; otherwise only
    // shows that the writer lives. After a failure, it tries again later.
    void keep_up(bool is_urgent);
    // Publishes the last copy. If that keeps failing, throws a SessionError that says where it was put.
    void finish();

private:
    void copy_to(const std::filesystem::path& file, bool is_interim);
    void replace_session(bool is_interim);
    void show_life();

    const Descriptor local_;
    const std::filesystem::path session_;
    const std::filesystem::path draft_;
    Nanoseconds last_copy_took_ = 0;
    Nanoseconds next_copy_ = 0;
    Nanoseconds next_sign_of_life_ = 0;
};

}  // namespace feedscope

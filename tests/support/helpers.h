#pragma once
#include <QTemporaryDir>
#include <QTest>
#include <filesystem>
#include <string>

#include "feedscope/base/clock.h"
#include "feedscope/base/files.h"

namespace feedscope::test {

inline constexpr Nanoseconds kMs = 1'000'000;

// A folder that is removed with the object.
class Scratch {
public:
    std::filesystem::path path() const { return folder_.path().toStdString(); }
    std::filesystem::path operator/(const std::filesystem::path& name) const { return path() / name; }

    void write(const std::filesystem::path& name, std::string_view bytes) const {
        make_folder((*this / name).parent_path());
        write_file(*this / name, bytes);
    }

private:
    QTemporaryDir folder_;
};

// The message of the exception that `action` throws, or "nothing was thrown".
template <class Exception, class Action>
std::string message_of(Action&& action) {
    try {
        action();
    } catch (const Exception& error) {
        return error.what();
    }
    return "nothing was thrown";
}

// Empty if `text` has the part.
inline std::string complaint_unless_in(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos ? "" : "not in: " + std::string(text);
}

}  // namespace feedscope::test

#define VERIFY_CONTAINS(text, part)                                                     \
    do {                                                                                \
        const std::string complaint = feedscope::test::complaint_unless_in(text, part); \
        QVERIFY2(complaint.empty(), complaint.c_str());                                 \
    } while (false)

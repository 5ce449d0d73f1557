#pragma once
#include <QStringList>

namespace feedscope {

// The lines that a terminal would show for a program's output. A progress bar rewrites its line, also among
// several bars; other escapes and control characters are dropped.
class TerminalText {
public:
    static constexpr int kMostLines = 5000;
    static constexpr int kLongestLine = 2000;

    // The last `replaced` lines that were taken before give way to `lines`.
    struct Change {
        int replaced = 0;
        QStringList lines;
    };

    // An escape may be split between calls. At first there is one empty line.
    Change write(QStringView output);

private:
    enum class Within { Text, Escape, Sequence, String };

    void take(QChar character);
    void print(QChar character);
    void obey(QChar command);
    QString& line();

    QStringList lines_{QString()};  // between calls, only those that the cursor can reach
    qsizetype row_ = 0;
    qsizetype column_ = 0;
    qsizetype first_changed_ = 0;
    Within within_ = Within::Text;
    QString parameters_;
};

}  // namespace feedscope

#include "widgets/script/terminal_text.h"

#include <algorithm>

namespace feedscope {

TerminalText::Change TerminalText::write(QStringView output) {
    constexpr qsizetype kReach = 50;
    const qsizetype before = lines_.size();
    first_changed_ = before - 1;
    for (const QChar character : output) take(character);
    Change change{static_cast<int>(before - first_changed_),
                  lines_.mid(std::max(first_changed_, lines_.size() - kMostLines))};
    const qsizetype settled = std::max<qsizetype>(lines_.size() - kReach, 0);
    lines_.remove(0, settled);
    row_ = std::max<qsizetype>(row_ - settled, 0);
    return change;
}

void TerminalText::take(QChar character) {
    constexpr qsizetype kLongestParameters = 32;
    const char16_t code = character.unicode();
    // A line's end also ends an escape, so that a stray one cannot swallow all that follows.
    if (code == u'\n' || code == u'\a') within_ = Within::Text;
    if (code == u'\x1b') {
        within_ = Within::Escape;
        parameters_.clear();
    } else if (within_ == Within::Text) {
        print(character);
    } else if (within_ == Within::Escape && code >= u'0') {
        within_ = code == u'[' ? Within::Sequence : code == u']' ? Within::String : Within::Text;
    } else if (within_ == Within::Sequence && code >= u'@') {
        within_ = Within::Text;
        obey(character);
    } else if (parameters_.size() < kLongestParameters) {
        parameters_ += character;
    }
}

void TerminalText::print(QChar character) {
    if (character == u'\n' && ++row_ == lines_.size()) lines_.emplace_back();
    if (character == u'\n' || character == u'\r') column_ = 0;
    if (character == u'\b' && column_ > 0) --column_;
    // A text editor would break its line at these separators.
    const bool is_dropped = (character.category() == QChar::Other_Control && character != u'\t') ||
                            character == QChar::LineSeparator || character == QChar::ParagraphSeparator ||
                            character.isNonCharacter();
    if (is_dropped || column_ > kLongestLine) return;
    QString& text = line();
    if (text.size() <= column_) text.resize(column_ + 1, u' ');
    text[column_] = column_ < kLongestLine ? character : u'…';
    ++column_;
}

void TerminalText::obey(QChar command) {
    const qsizetype count = std::max(parameters_.toInt(), 1);
    if (command == u'A') row_ = std::max<qsizetype>(row_ - count, 0);
    if (command == u'B') row_ = std::min(row_ + count, lines_.size() - 1);
    if (command == u'K' && parameters_ != "1") line().truncate(parameters_ == "2" ? 0 : column_);
}

QString& TerminalText::line() {
    first_changed_ = std::min(first_changed_, row_);
    return lines_[row_];
}

}  // namespace feedscope

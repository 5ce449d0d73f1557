#pragma once
#include <QString>
#include <filesystem>
#include <functional>

class QWidget;

// Each returns at once, and calls `chosen` later unless the user cancels.
namespace feedscope {

using PathChosen = std::function<void(const std::filesystem::path&)>;

void askForFile(QWidget* window, const PathChosen& chosen);
void askForFolder(QWidget* window, const PathChosen& chosen);

// `name` is proposed, and its extension is kept. Set `recording` while this process writes a session.
void askWhereToSave(QWidget* window, const QString& name, bool recording, const PathChosen& chosen);

}  // namespace feedscope

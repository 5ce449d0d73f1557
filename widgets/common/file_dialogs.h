#pragma once
#include <QString>
#include <filesystem>
#include <functional>

class QWidget;

// Each returns at once, and calls `chosen` later unless the user cancels.
namespace feedscope {

using PathChosen = std::function<void(const std::filesystem::path&)>;

// Set while this process writes a session, which a dialog must then not open.
void setRecording(bool recording);

void askForFile(QWidget* window, const PathChosen& chosen);
void askForScript(QWidget* window, const PathChosen& chosen);
void askForFolder(QWidget* window, const PathChosen& chosen);
void askForUrl(QWidget* window, const PathChosen& chosen);
void askForExportFolder(QWidget* window, const PathChosen& chosen);

// Proposes `stem`.`suffix`, and gives a bare name that suffix.
void askWhereToSave(QWidget* window, const QString& stem, const QString& suffix, const PathChosen& chosen);

}  // namespace feedscope

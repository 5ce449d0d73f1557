#pragma once
#include <QStringList>
#include <filesystem>
#include <span>

#include "widgets/script/script_form.h"

// What the user's settings keep of scripts and servers. No command is ever written to a session, or read from
// one. Any thread may call these.
namespace feedscope {

void rememberScript(const ScriptForm& form);
std::optional<ScriptForm> rememberedScript(const QString& name);

// The command that recorded a session, which later edits do not change. Only the latest runs are kept.
void rememberRun(const std::filesystem::path& session, const ScriptForm& form);
std::optional<ScriptForm> rememberedRun(std::span<const std::filesystem::path> ranks);

// The launcher of the latest run on this machine.
void rememberInterpreter(const QString& launcher);
QString lastInterpreter();

// As Host::program.
void rememberProgram(const Host& host, const QString& program);
QString programOn(const Host& host);

// The ssh:// names that were followed, the latest first.
void rememberServerName(const QString& name);
QStringList recentServerNames();

}  // namespace feedscope

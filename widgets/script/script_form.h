#pragma once
#include <QString>

#include "feedscope/pipeline/pipeline_file.h"
#include "feedscope/remote/script_command.h"

namespace feedscope {

// A script's command as it was typed, which need not be valid.
struct ScriptForm {
    QString name;  // under which it was opened, and is remembered: its path, or its ssh:// name
    QString launcher;
    QString script;
    QString arguments;
    QString folder;
    QString host;
    QString program;
    QString overrides;  // "num_workers=4 pin_memory=True"

    // "train.py"
    QString title() const;
    // Each change takes the place of an override of the same name.
    ScriptForm with(const Overrides& changes) const;
    // One that ScriptRun accepts. Throws ConfigError.
    ScriptCommand command() const;
    // Why command() would throw, or nothing.
    std::string fault() const;

    bool operator==(const ScriptForm&) const = default;
};

}  // namespace feedscope

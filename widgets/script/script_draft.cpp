#include "widgets/script/script_draft.h"

namespace feedscope {

void ScriptDraft::reset(std::optional<ScriptForm> form, QStringList interpreters) {
    form_ = std::move(form);
    interpreters_ = std::move(interpreters);
}

void ScriptDraft::edit(const ScriptForm& form) {
    if (std::exchange(form_, form) == form) return;
    rememberScript(form);
    emit changed();
}

}  // namespace feedscope

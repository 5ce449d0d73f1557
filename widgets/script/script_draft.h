#pragma once
#include <QObject>

#include "widgets/script/script_memory.h"

namespace feedscope {

// The open script's command. Each edit is remembered at once, so there is nothing to save.
class ScriptDraft : public QObject {
    Q_OBJECT

public:
    void reset(std::optional<ScriptForm> form, QStringList interpreters);
    void edit(const ScriptForm& form);

    // Null unless a script is open.
    const ScriptForm* form() const { return form_ ? &*form_ : nullptr; }
    // Those of this machine, the likeliest first.
    const QStringList& interpreters() const { return interpreters_; }

signals:
    // By an edit.
    void changed();

private:
    std::optional<ScriptForm> form_;
    QStringList interpreters_;
};

}  // namespace feedscope

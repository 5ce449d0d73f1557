#pragma once
#include <QScrollArea>
#include <array>

#include "widgets/common/page.h"

namespace feedscope {

class CommandEditor;
class Paragraph;
class TitledListing;

// In place of the form: the script's command, and what its session says of it and its loader.
class ScriptView : public QScrollArea {
public:
    explicit ScriptView(WindowContext& context);

    void present();

private:
    QString reason() const;

    const Workspace& workspace_;
    CommandEditor* command_;
    QWidget* recorded_;
    std::array<TitledListing*, 2> sections_{};
    Paragraph* reason_;
    QWidget* reason_panel_;
};

}  // namespace feedscope

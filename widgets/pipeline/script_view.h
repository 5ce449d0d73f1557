#pragma once
#include <QScrollArea>
#include <array>

#include "widgets/common/page.h"

namespace feedscope {

class Paragraph;
class TitledListing;

// In place of the form: the script and its loader's settings, which only the script can change.
class ScriptView : public QScrollArea {
public:
    explicit ScriptView(WindowContext& context);

    void present(const RunInfo& info);

private:
    std::array<TitledListing*, 2> sections_{};
    Paragraph* reason_;
};

}  // namespace feedscope

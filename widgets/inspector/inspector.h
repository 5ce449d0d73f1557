#pragma once
#include "widgets/page.h"

namespace feedscope {

class Inspector : public Patch {
    Q_OBJECT

public:
    Inspector(WindowContext& context, const std::vector<Page*>& pages) : Patch(Ink::Window) {
        auto* column = new QVBoxLayout(this);
        column->setContentsMargins(0, 130, 0, 40);
        for (int id = 0; Page * page : pages) {
            QWidget* panel = page->inspectorPanel();
            const auto page_id = static_cast<PageId>(id++);
            if (!panel) continue;
            column->addWidget(panel);
            panel->hide();
            connect(&context.navigator, &Navigator::moved, panel,
                    [&context, panel, page_id] { panel->setVisible(context.navigator.page() == page_id); });
        }
    }
};

}  // namespace feedscope

#pragma once
#include "feedscope/pages/guards/audit_panel.h"
#include "widgets/common/parts.h"

namespace feedscope {

class ListingView;
class Paragraph;

// The audit's findings, and what to do about one of them.
class AuditView : public QWidget {
public:
    // Takes the listing as its own.
    explicit AuditView(ListingView* findings);

    // A brief one shows two rows at a time. Otherwise it takes the room that its rows need, if there is that.
    void present(const AuditPanel& panel, bool is_brief);

private:
    HeadingLine* heading_;
    ListingView* findings_;
    TextLine* what_to_do_;
    Paragraph* explanation_;
};

}  // namespace feedscope

#pragma once
#include "feedscope/pages/guards/guard_log.h"
#include "widgets/common/page.h"

class QComboBox;
class QLineEdit;

namespace feedscope {

class AuditFollower;
class AuditView;
class CaseView;

class GuardsPage : public Page {
    Q_OBJECT

public:
    explicit GuardsPage(WindowContext& context);

protected:
    void refresh() override;
    void forget() override;

private:
    QLayout* filterRow();
    ViolationFilter filter() const;
    void present(const GuardReport& report);
    void refreshAudit();
    void highlightSteps();

    ChartView* steps_;
    HeadingLine* violations_heading_;
    QComboBox* grouping_;
    QComboBox* guard_;
    QLineEdit* search_;
    ListingView* violations_;
    QWidget* violations_panel_;
    HeadingLine* guards_heading_;
    ListingView* guards_;
    AuditView* audit_;
    CaseView* case_;
    QWidget* case_panel_;

    std::shared_ptr<GuardLog> log_;
    std::shared_ptr<const GuardCase> open_;
    Query query_;
    std::shared_ptr<AuditFollower> auditor_;
    Query audit_query_;
};

}  // namespace feedscope

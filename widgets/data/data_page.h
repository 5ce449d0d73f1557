#pragma once
#include <array>

#include "feedscope/pages/data/data_panels.h"
#include "widgets/common/page.h"

class QComboBox;
class QLineEdit;
class QProgressBar;
class QPushButton;

namespace feedscope {

class Paragraph;
class SampleGrid;

// The open pipeline's data as it is stored, and what reading all of it finds; or the values in a
// watched loader's batches.
class DataPage : public Page {
    Q_OBJECT

public:
    explicit DataPage(WindowContext& context);
    ~DataPage() override { stop_.request_stop(); }

    bool worksWithoutSession() const override { return true; }

protected:
    void refresh() override;

private:
    struct Part {
        HeadingLine* heading = nullptr;
        ListingView* rows = nullptr;
        QWidget* whole = nullptr;
    };

    QLayout* topRow();
    QLayout* gridColumn();
    QWidget* sideColumn();
    bool showsOpenData() const;
    void openData(std::shared_ptr<const RunData> data);
    void presentNoData();
    void startOrStop();
    // Without `against`, it is compared with the splits beside the data.
    void startCheck(const std::filesystem::path& against);
    void present(std::shared_ptr<const DataCheck> check, std::shared_ptr<const DataPanels> panels,
                 std::vector<std::shared_ptr<const RunData>> splits = {});
    void setChecking(bool checking);
    void filterBy(const DataFilter& filter);
    void narrow();
    void describeBlock();
    void useLevels();

    std::shared_ptr<const RunData> data_;
    std::shared_ptr<const DataCheck> check_;
    std::shared_ptr<const DataPanels> panels_;
    std::optional<std::int64_t> samples_in_data_;  // empty until it is open
    std::optional<std::vector<std::int64_t>> filtered_;
    std::optional<std::int64_t> described_;
    std::stop_source stop_;  // ends a check early, and keeps what it has found

    Paragraph* verdict_;
    Paragraph* detail_;
    QProgressBar* progress_;
    QPushButton* against_;
    QPushButton* button_;
    HeadingLine* grid_heading_;
    QLineEdit* search_;
    QComboBox* filters_;
    SampleGrid* grid_;
    QWidget* samples_ = nullptr;
    QWidget* values_;
    QLabel* block_;
    QWidget* side_ = nullptr;
    std::array<Part, 4> parts_;  // findings, classes, sizes, levels
    QPushButton* use_levels_;

    Query opener_;
    Query checker_;
    Query describer_;
    Query searcher_;
};

}  // namespace feedscope

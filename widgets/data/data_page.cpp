#include "widgets/data/data_page.h"

#include <fmt/format.h>

#include <QComboBox>
#include <QLineEdit>
#include <QProgressBar>
#include <QPushButton>

#include "feedscope/inspect/view_tiles.h"
#include "feedscope/pipeline/transform_schema.h"
#include "feedscope/setup/check.h"
#include "feedscope/setup/check_splits.h"
#include "widgets/common/file_dialogs.h"
#include "widgets/common/listing_view.h"
#include "widgets/common/paragraph.h"
#include "widgets/data/sample_grid.h"
#include "widgets/data/values_pane.h"

namespace feedscope {
namespace {

constexpr int kProgressSteps = 1000;
constexpr std::array kParts{&DataPanels::findings, &DataPanels::classes, &DataPanels::sizes,
                            &DataPanels::levels};

// A channel that never varies is left at its scale.
StepSettings normalize_for(const DataCheck& check) {
    std::vector<double> deviation = check.deviation;
    std::replace(deviation.begin(), deviation.end(), 0.0, 1.0);
    return {"normalize", {{"mean", check.mean}, {"std", deviation}}};
}

}  // namespace

DataPage::DataPage(WindowContext& context)
    : Page(context),
      verdict_(named("dataVerdict", new Paragraph(Type::Verdict, Ink::Text, 4))),
      detail_(named("dataDetail", new Paragraph(Type::Body, Ink::Secondary, 4))),
      progress_(new QProgressBar),
      against_(named("checkAgainst", new QPushButton(tr("Check against…")))),
      button_(named("check", new QPushButton)),
      grid_heading_(new HeadingLine),
      search_(named("dataSearch", new QLineEdit)),
      filters_(named("dataFilter", new QComboBox)),
      grid_(new SampleGrid),
      values_(new ValuesPane(context)),
      block_(named("block", new QLabel)),
      use_levels_(named("useLevels", new QPushButton(tr("Use in normalize")))),
      opener_([this](const std::string& message) {
          verdict_->present(tr("The data cannot be opened."));
          detail_->present(tr("Set its path in the Pipeline dock, or press Check to try again."));
          grid_->present(nullptr, 0, message);
      }),
      checker_([this](const std::string& message) {
          setChecking(false);
          present(nullptr, nullptr);
          reportAs("Could not check the data")(message);
      }),
      describer_([this](const std::string& message) { block_->setText(qt(message)); }),
      searcher_(reportAs("Could not search the data")) {
    auto* columns = new QHBoxLayout;
    columns->setSpacing(0);
    columns->addWidget(samples_ = holding(gridColumn()), 1);
    columns->addWidget(values_, 1);
    values_->hide();
    columns->addWidget(side_ = sideColumn());

    block_->setTextFormat(Qt::PlainText);
    block_->setFont(fontOf(Type::Caption));
    block_->setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
    block_->setContentsMargins(kPadding, 5, kPadding, 5);
    block_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);

    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(0, 0, 0, 0);
    rows->setSpacing(0);
    rows->addLayout(topRow());
    rows->addWidget(Patch::rule(Qt::Horizontal));
    rows->addLayout(columns, 1);
    rows->addWidget(Patch::rule(Qt::Horizontal));
    rows->addWidget(block_);
    setChecking(false);

    connect(button_, &QPushButton::clicked, this, &DataPage::startOrStop);
    connect(use_levels_, &QPushButton::clicked, this, &DataPage::useLevels);
    connect(against_, &QPushButton::clicked, this, [this] {
        askForFolder(window(), [this](const std::filesystem::path& folder) { startCheck(folder); });
    });
    connect(search_, &QLineEdit::textChanged, this, &DataPage::narrow);
    connect(filters_, &QComboBox::currentTextChanged, this,
            [this](const QString& title) { filters_->setToolTip(plainTip(title)); });
    connect(filters_, &QComboBox::activated, this, [this](int index) {
        if (index < std::ssize(panels_->filters)) filterBy(panels_->filters[index]);
    });
    connect(grid_, &SampleGrid::chosen, this,
            [this](std::int64_t sample) { navigator().select(Selection::of_sample(sample)); });
    connect(grid_, &SampleGrid::activated, this, [this](std::int64_t sample) {
        navigator().go({Selection::of_sample(sample), PageId::Views});
    });
    // A check of data that is no longer open would only slow a run down.
    connect(&workspace(), &Workspace::changed, this, [this] {
        if (checker_.busy() && !showsOpenData()) stop_.request_stop();
    });
}

QLayout* DataPage::topRow() {
    auto* lines = new QVBoxLayout;
    lines->setSpacing(4);
    lines->addWidget(verdict_);
    lines->addWidget(detail_);
    progress_->setRange(0, kProgressSteps);
    progress_->setFixedWidth(140);
    auto* row = new QHBoxLayout;
    row->setContentsMargins(kPadding, 9, kPadding, 9);
    row->setSpacing(10);
    row->addLayout(lines, 1);
    row->addWidget(progress_);
    against_->setToolTip(tr("Also find the samples that another split's folder has too"));
    row->addWidget(against_);
    row->addWidget(button_);
    return row;
}

QLayout* DataPage::gridColumn() {
    filters_->setAccessibleName(tr("Samples to show"));
    filters_->setFixedWidth(150);
    search_->setAccessibleName(tr("Search by name"));
    search_->setPlaceholderText(tr("Search by name"));
    search_->setClearButtonEnabled(true);
    search_->setFixedWidth(124);
    outlineInTheDark(search_);
    auto* title = new QHBoxLayout;
    title->setContentsMargins(3, 0, kPadding, 0);
    title->addWidget(grid_heading_, 1);
    title->setSpacing(6);
    title->addWidget(search_);
    title->addWidget(filters_);
    QVBoxLayout* column = panel({grid_});
    column->setContentsMargins(kPadding - 3, 5, 0, 0);
    column->insertLayout(0, title);
    return column;
}

QWidget* DataPage::sideColumn() {
    auto* column = new QVBoxLayout;
    column->setSpacing(0);
    for (std::size_t index = 0; const char* name : {"findings", "classes", "sizes", "levels"}) {
        const auto member = kParts[index];
        Part& part = parts_[index++];
        part = {new HeadingLine, makeListing(name)};
        if (member != &DataPanels::levels) part.rows->setChoosable();
        connect(part.rows, &ListingView::rowChosen, this, [this, member](int row) {
            const FilterListing& rows = (*panels_).*member;
            search_->clear();
            filterBy(rows.filters[row]);
            if (const std::optional<Link>& link = rows.listing.rows[row].link) navigator().go(*link);
        });
        part.rows->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);
        auto* layout = new QVBoxLayout;
        layout->setContentsMargins(0, 0, 0, 4);
        layout->setSpacing(0);
        if (index > 1) layout->addWidget(Patch::rule(Qt::Horizontal));
        layout->addLayout(panel({part.heading}));
        layout->addWidget(part.rows, 1);
        column->addWidget(part.whole = holding(layout), index == 1 ? 3 : index == parts_.size() ? 0 : 2);
    }
    parts_.back().rows->setFixedHeight(2 * ListingView::kRowHeight);
    column->addLayout(panel({use_levels_}));
    auto* row = new QHBoxLayout;
    row->setContentsMargins(0, 0, 0, 0);
    row->setSpacing(0);
    row->addWidget(Patch::rule(Qt::Vertical));
    row->addLayout(column);
    QWidget* side = holding(row);
    side->setFixedWidth(272);
    return side;
}

// A run opens the data anew, which is no reason to forget its check.
bool DataPage::showsOpenData() const {
    const std::shared_ptr<const RunData> open = workspace().data();
    return open == data_ || (open && data_ && same_samples(open->source(), data_->source()));
}

void DataPage::refresh() {
    const bool is_watched = workspace().overview() && workspace().overview()->info.is_watched();
    samples_->setVisible(!is_watched);
    values_->setVisible(is_watched);
    if (!showsOpenData() || !data_) openData(workspace().data());
    grid_->setSelected(navigator().selection().sample);
    const std::optional<std::int64_t>& sample = navigator().selection().sample;
    if (std::exchange(described_, sample) != sample) describeBlock();
}

void DataPage::openData(std::shared_ptr<const RunData> data) {
    data_ = std::move(data);
    samples_in_data_.reset();
    stop_.request_stop();
    for (Query* query : {&opener_, &checker_}) query->cancel();
    setChecking(false);
    present(nullptr, nullptr);
    describeBlock();
    button_->setEnabled(data_ != nullptr);
    against_->setEnabled(data_ != nullptr);
    search_->setEnabled(data_ != nullptr);
    block_->setVisible(data_ != nullptr);
    if (!data_) return presentNoData();
    grid_->present(nullptr, 0, "Opening the data…");
    opener_.ask([this, data = data_](const std::stop_token&) {
        return [this, data, samples = data->reader()->size(), warnings = data->reader()->warnings()] {
            if (!warnings.empty())
                emit workspace().announced(
                    {Notice::Level::Warning, "Warning", fmt::to_string(fmt::join(warnings, "\n"))});
            samples_in_data_ = samples;
            grid_->present(data, samples, "");
            narrow();
        };
    });
}

void DataPage::presentNoData() {
    const Overview* overview = workspace().overview();
    const QString path = overview ? shortPath(overview->info.source_path) : "";
    verdict_->present(overview && overview->info.is_watched()
                          ? tr("The values in this run's batches")
                          : tr("This data cannot be browsed or checked here."));
    detail_->present(
        path.isEmpty()
            ? tr("If it lies in files, open their folder (Ctrl+Shift+O) to check them as they are stored.")
            : tr("To check its files as they are stored, open their folder (Ctrl+Shift+O): %1").arg(path));
    grid_->present(nullptr, 0,
                   "This session's data was a program's own dataset, which cannot be opened from here.");
}

void DataPage::startOrStop() {
    if (checker_.busy()) return static_cast<void>(stop_.request_stop());
    startCheck({});
}

void DataPage::startCheck(const std::filesystem::path& against) {
    if (!data_) return;
    // Afresh, since files may have been mended; and a damaged shard is a finding, not the end of the check.
    SourceSettings source = data_->source();
    source.on_error = OnError::Skip;
    openData(std::make_shared<const RunData>(source));
    stop_ = {};
    setChecking(true);
    verdict_->present(tr("Reading every sample…"));
    const auto show = [this, stop = stop_.get_token()](const CheckProgress& progress) {
        QMetaObject::invokeMethod(this, [this, stop, progress] {
            if (stop.stop_requested()) return;
            progress_->setValue(static_cast<int>(progress.checked * kProgressSteps /
                                                 std::max<std::int64_t>(progress.samples, 1)));
            detail_->present(qt(progress.to_string()));
        });
    };
    checker_.ask([this, data = data_, against, show, stop = stop_.get_token()](const std::stop_token&) {
        const CheckOptions options{.on_progress = show,
                                   .stop = stop,
                                   .splits = against.empty()
                                                 ? splits_beside(data->source(), *data->reader())
                                                 : std::vector{split_at(data->source(), against)}};
        const auto check = std::make_shared<const DataCheck>(check_data(*data->reader(), options));
        std::vector<std::shared_ptr<const RunData>> splits;
        splits.reserve(options.splits.size());
        for (const SourceSettings& split : options.splits)
            splits.push_back(std::make_shared<const RunData>(split));
        return [this, check, splits,
                panels = std::make_shared<const DataPanels>(data_panels(*check, data->source().path))] {
            setChecking(false);
            present(check, panels, splits);
        };
    });
}

void DataPage::setChecking(bool checking) {
    progress_->setValue(0);
    progress_->setVisible(checking);
    against_->setVisible(!checking);
    button_->setText(checking ? tr("Stop") : tr("Check"));
}

void DataPage::present(std::shared_ptr<const DataCheck> check, std::shared_ptr<const DataPanels> panels,
                       std::vector<std::shared_ptr<const RunData>> splits) {
    check_ = std::move(check);
    panels_ = std::move(panels);
    verdict_->present(panels_ ? qt(panels_->verdict) : tr("The data has not been checked."));
    detail_->present(panels_ ? qt(panels_->detail)
                             : tr("Check reads every sample, for unreadable files, NaNs, copies, blank and "
                                  "tiny pictures, classes and sizes."));
    grid_->narrowTo(std::nullopt);
    grid_->setFindings(panels_, std::move(splits));
    filtered_.reset();
    narrow();
    filters_->clear();
    filters_->setVisible(panels_ != nullptr);
    side_->setVisible(panels_ != nullptr);
    if (!panels_) return;
    for (const DataFilter& each : panels_->filters) filters_->addItem(qt(each.title));
    for (std::size_t index = 0; const auto member : kParts) {
        const Listing* listing = &((*panels_).*member).listing;
        const Part& part = parts_[index++];
        part.heading->present(listing->heading);
        part.rows->present(*listing);
        part.whole->setVisible(!listing->rows.empty() || !listing->why_empty.empty());
    }
    use_levels_->setVisible(!panels_->levels.listing.rows.empty());
}

// A filter that the box does not list is its last entry, until another is chosen.
void DataPage::filterBy(const DataFilter& filter) {
    const auto listed = static_cast<int>(panels_->filters.size());
    const auto index = static_cast<int>(
        std::ranges::find(panels_->filters, filter.title, &DataFilter::title) - panels_->filters.begin());
    filters_->removeItem(listed);
    if (index == listed) filters_->addItem(qt(filter.title));
    filters_->setCurrentIndex(index);
    filtered_ = samples_in(*check_, filter);
    narrow();
}

void DataPage::narrow() {
    searcher_.cancel();
    if (!samples_in_data_) return grid_heading_->present({"Samples"});
    const auto show = [this, all = format_count(static_cast<double>(*samples_in_data_))](
                          const std::optional<std::vector<std::int64_t>>& samples) {
        grid_->narrowTo(samples);
        const std::size_t own =
            samples ? std::ranges::count_if(*samples, [](std::int64_t each) { return each >= 0; }) : 0;
        grid_heading_->present({"Samples", samples ? format_count(own) + " shown" : all + " as stored"});
    };
    const std::string text = search_->text().trimmed().toStdString();
    if (text.empty()) return show(filtered_);
    grid_heading_->present({"Samples", "searching…"});
    searcher_.ask([show, text, data = data_, among = filtered_](const std::stop_token& stop) {
        return [show, found = samples_named(*data, text, among, stop)] { show(found); };
    });
}

void DataPage::describeBlock() {
    describer_.cancel();
    if (!described_ || !data_)
        return block_->setText(
            tr("Click a sample for its dtype, shape and content id. A double click shows its views."));
    describer_.ask([this, data = data_, sample = *described_](const std::stop_token&) {
        return [this, text = describe_blocks(*data->reader(), sample)] { block_->setText(qt(text)); };
    });
}

void DataPage::useLevels() {
    const StepSettings step = normalize_for(*check_);
    const std::string refusal = workspace().draft().change([&](const PipelineDocument& document) {
        const std::vector<StepSettings>& steps = document.pipeline()->transform;
        const auto mixes = std::ranges::find_if(
            steps, [](const StepSettings& each) { return transform_spec(each.op).mixes(); });
        const auto index = std::find_if(steps.begin(), mixes,
                                        [&](const StepSettings& each) {
                                            return each.op == step.op &&
                                                   (each.field.empty() || each.field == check_->main_field);
                                        }) -
                           steps.begin();
        Overrides levels;
        for (const auto& [name, values] : step.parameters)
            levels.push_back(fmt::format("transform.{}.{}=[{:.4g}]", index, name, fmt::join(values, ", ")));
        PipelineDocument changed =
            (index < mixes - steps.begin() ? document : document.with_transform(index, step)).with(levels);
        // This throws if an earlier step leaves other channels than were measured.
        const SampleLayout& layout = data_->reader()->layout();
        chain_of(changed.pipeline()->transform, layout, layout.main_field());
        return changed;
    });
    emit workspace().announced(refusal.empty() ? Notice{Notice::Level::Note, "Changed",
                                                        "The pipeline now normalises by these levels."}
                                               : Notice{Notice::Level::Error, "Not changed", refusal});
}

}  // namespace feedscope

#include "widgets/views/batch_pane.h"

#include <fmt/format.h>

#include <QPushButton>
#include <QScrollArea>
#include <QVBoxLayout>
#include <algorithm>

#include "feedscope/report/kept_batch_export.h"
#include "widgets/common/file_dialogs.h"
#include "widgets/views/probe_panel.h"
#include "widgets/views/view_sheet.h"

namespace feedscope {

BatchPane::BatchPane(Workspace& workspace)
    : workspace_(workspace),
      heading_(named("batchHeading", new HeadingLine)),
      export_(smallButton("exportBatch", tr("Export as .npy…"),
                          tr("Save every field's exact values, with the indices and the paths"))),
      sheet_(named("batchSheet", new ViewSheet)),
      prober_([this](const std::string& why) {
          if (probe_) probe_->presentNothing(qt(why), false);
      }),
      exporter_([&workspace](const std::string& why) {
          emit workspace.announced({Notice::Level::Error, "Could not export the batch", why});
      }) {
    auto* scroller = new QScrollArea;
    scroller->setFrameShape(QFrame::NoFrame);
    scroller->setFocusPolicy(Qt::NoFocus);
    scroller->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    scroller->setWidgetResizable(true);
    scroller->setWidget(sheet_);
    sheet_->setAutoFillBackground(false);
    scroller->viewport()->setAutoFillBackground(false);
    export_->hide();

    auto* title = new QHBoxLayout;
    title->setContentsMargins(3, 0, 3, 0);
    title->addWidget(heading_, 1);
    title->addWidget(export_);
    QVBoxLayout* column = panel({scroller});
    column->setContentsMargins(kPadding - 3, 5, kPadding - 3, 0);
    column->insertLayout(0, title);
    setLayout(column);
    setFocusProxy(sheet_);

    connect(sheet_, &ViewSheet::cursorMoved, scroller,
            [scroller](const QPoint& centre) { scroller->ensureVisible(centre.x(), centre.y(), 0, 70); });
    connect(sheet_, &ViewSheet::chosen, this, &BatchPane::chosen);
    connect(sheet_, &ViewSheet::pointed, this, [this](std::size_t tile, const QPointF& place) {
        pointer_ = {tile, place};
        if (batch_.kept) showProbe();
    });
    connect(sheet_, &ViewSheet::left, this, [this] {
        pointer_.reset();
        if (batch_.kept) showProbe();
    });
    connect(export_, &QPushButton::clicked, this, &BatchPane::askWhereToExport);
}

void BatchPane::probeInto(ProbePanel* panel) {
    probe_ = panel;
}

void BatchPane::present(const BatchSheet& batch, const std::optional<PickKey>& selected) {
    if (batch.kept != batch_.kept) {
        prober_.cancel();
        probed_.reset();
        pointer_.reset();
    }
    batch_ = batch;
    heading_->present(batch.heading);
    export_->setVisible(batch.kept != nullptr);
    select(selected);
}

void BatchPane::select(const std::optional<PickKey>& selected) {
    selected_ = selected;
    const std::vector<ViewTile>& tiles = batch_.tiles;
    // Without a row of the user's choice, a kept batch opens at its first bad one.
    const auto bad =
        std::ranges::find_if(tiles, [](const ViewTile& tile) { return !tile.bad_fields.empty(); });
    if (bad != tiles.end() && std::ranges::count(tiles, selected, &ViewTile::key) == 0) selected_ = bad->key;
    const bool names_files =
        batch_.kept && std::ranges::any_of(tiles, [](const ViewTile& tile) { return !tile.origin.empty(); });
    sheet_->present(tiles,
                    {.pending = batch_.pending, .why_empty = batch_.why_empty, .names_files = names_files},
                    selected_);
    showProbe();
}

std::optional<PickKey> BatchPane::probedKey() const {
    return probed_ ? std::optional(batch_.tiles[probed_->tile].key) : std::nullopt;
}

// Of the pixel under the pointer, or else of the selected row.
void BatchPane::showProbe() {
    if (!probe_ || !isVisible()) return;
    if (!batch_.kept || batch_.tiles.empty()) {
        return probe_->presentNothing(workspace_.recordedData() ? tr("Click a view of the batch to probe it.")
                                                                : tr("The probe needs the sample's data."),
                                      false);
    }
    const std::size_t tile = pointer_ ? pointer_->tile : sheet_->current();
    if (probed_ && probed_->tile == tile) {
        return probe_->present(
            probed_->row.views,
            pointer_ ? ProbePoint{0, pointer_->place.x(), pointer_->place.y()} : probed_->row.point);
    }
    prober_.ask([this, kept = batch_.kept, tile](const std::stop_token&) -> Background::Reply {
        return [this, probed = Probed{tile, kept->probed(tile)}] {
            probed_ = probed;
            showProbe();
        };
    });
}

// Into a new folder, since the fields' names may be those of the user's own files.
void BatchPane::askWhereToExport() {
    const std::string name =
        fmt::format("{}-step{}", workspace_.session().stem().string(), batch_.kept->batch().step);
    askForExportFolder(window(), [this, name, kept = batch_.kept](const std::filesystem::path& parent) {
        exporter_.ask([this, kept, folder = parent / name, sessions = std::array{workspace_.session()}](
                          const std::stop_token&) -> Background::Reply {
            return [this, folder,
                    files = export_kept_batch(kept->batch(), folder, rules_for_export(sessions, false))] {
                emit workspace_.announced(
                    {Notice::Level::Note, "Exported",
                     fmt::format("{} in {}", fmt::join(files, ", "), shortPath(folder).toStdString())});
            };
        });
    });
}

}  // namespace feedscope

#include "widgets/views/batch_pane.h"

#include <fmt/format.h>

#include <QPushButton>
#include <QSplitter>
#include <QVBoxLayout>
#include <algorithm>

#include "feedscope/report/kept_batch_export.h"
#include "widgets/common/file_dialogs.h"
#include "widgets/views/probe_panel.h"
#include "widgets/views/row_panel.h"
#include "widgets/views/view_sheet.h"

namespace feedscope {

BatchPane::BatchPane(WindowContext& context)
    : workspace_(context.workspace),
      heading_(named("batchHeading", new HeadingLine)),
      export_(smallButton("exportBatch", tr("Export as .npy…"),
                          tr("Save every field's exact values, with the indices and the paths"))),
      others_(smallButton("otherSamples", tr("Other samples"),
                          tr("List the step's samples that no row here shows"))),
      sheet_(named("batchSheet", new ViewSheet)),
      sheet_part_(scrolling(sheet_)),
      row_(new RowPanel(context)),
      prober_([this](const std::string& why) {
          if (probe_) probe_->presentNothing(qt(why), false);
      }),
      exporter_([this](const std::string& why) {
          emit workspace_.announced({Notice::Level::Error, "Could not export the batch", why});
      }) {
    export_->hide();
    others_->hide();
    row_->hide();
    auto* title = new QHBoxLayout;
    title->setContentsMargins(kPadding, 5, kPadding, 3);
    title->setSpacing(8);
    title->addWidget(heading_, 1);
    title->addWidget(others_);
    title->addWidget(export_);
    auto* parts = new QSplitter(Qt::Vertical);
    parts->setChildrenCollapsible(false);
    parts->addWidget(sheet_part_);
    parts->addWidget(row_);
    parts->setSizes({5200, 4800});
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(0);
    column->addLayout(title);
    column->addWidget(parts, 1);
    setFocusProxy(sheet_);

    connect(sheet_, &ViewSheet::picked, this, [this](std::size_t index) {
        const ViewTile& tile = batch_.tiles[index];
        clicked_ = tile.look;
        if (batch_.stored) select(tile.has_sample ? std::optional(tile.key) : std::nullopt);
    });
    connect(others_, &QPushButton::clicked, this,
            [this] { emit chosen(Link(*batch_.stored->unstored.rows.front().link)); });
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
    selected_ = selected;
    heading_->present(batch.heading);
    export_->setVisible(batch.kept != nullptr);
    others_->setVisible(batch.stored && !batch.tiles.empty() && !batch.stored->unstored.rows.empty());
    sheet_part_->setVisible(!batch.stored || !batch.tiles.empty());
    row_->setVisible(batch.stored && (batch.stored->may_be_replayed || batch.kept || !batch.tiles.empty()));
    batch.stored ? sortBy(order_) : presentTiles();
}

void BatchPane::sortBy(RowOrder order) {
    order_ = order;
    prober_.cancel();
    probed_.reset();
    pointer_.reset();
    sort_tiles(batch_.tiles, order);
    emit sorted(order, std::ranges::any_of(batch_.tiles, &ViewTile::is_odd));
    presentTiles();
}

void BatchPane::presentTiles() {
    const std::vector<ViewTile>& tiles = batch_.tiles;
    const bool names_files =
        (batch_.kept || batch_.stored) &&
        std::ranges::any_of(tiles, [](const ViewTile& tile) { return !tile.origin.empty(); });
    const std::optional<std::size_t> tile = selectedTile();
    sheet_->present(
        tiles, {.pending = batch_.pending, .why_empty = batch_.why_empty, .names_files = names_files}, tile);
    showRow(tile);
}

void BatchPane::select(const std::optional<PickKey>& selected) {
    selected_ = selected;
    const std::optional<std::size_t> tile = selectedTile();
    sheet_->select(tile);
    showRow(tile);
}

std::optional<std::size_t> BatchPane::selectedTile() const {
    const std::vector<ViewTile>& tiles = batch_.tiles;
    std::optional<std::size_t> found;
    for (std::size_t i = 0; i < tiles.size(); ++i) {
        const ViewTile& tile = tiles[i];
        const bool is_selected = !tile.has_sample ? !selected_ && tile.look == clicked_
                                 : tile.look      ? selected_ && tile.key.sample == selected_->sample
                                                  : tile.key == selected_;
        if (is_selected && (!found || (tile.look && tile.look == clicked_))) found = i;
    }
    if (found || tiles.empty()) return found;
    if (!batch_.stored) return row_of_interest(tiles);
    const auto lists_it = [&](const ListingRow& row) {
        return row.link->selection.sample == selected_->sample;
    };
    if (selected_ && std::ranges::any_of(batch_.stored->unstored.rows, lists_it)) return std::nullopt;
    return row_of_interest(tiles).value_or(0);
}

void BatchPane::showRow(std::optional<std::size_t> tile) {
    if (batch_.stored) {
        row_->present(*batch_.stored, tile ? &batch_.tiles[*tile] : nullptr,
                      selected_ ? std::optional(selected_->sample) : std::nullopt);
    }
    showProbe();
}

std::optional<PickKey> BatchPane::probedKey() const {
    return probed_ ? std::optional(batch_.tiles[probed_->tile].key) : std::nullopt;
}

// Of the pixel under the pointer, or else of the selected row.
void BatchPane::showProbe() {
    if (!probe_ || !isVisible()) return;
    const std::size_t tile = pointer_ ? pointer_->tile : sheet_->current();
    if (tile >= batch_.tiles.size() || !batch_.tiles[tile].kept_row) {
        return probe_->presentNothing(batch_.stored ? tr("The probe needs a kept or replayed row.")
                                      : workspace_.recordedData()
                                          ? tr("Click a view of the batch to probe it.")
                                          : tr("The probe needs the sample's data."),
                                      false);
    }
    if (probed_ && probed_->tile == tile) {
        const std::optional<ProbePoint> pointed =
            pointer_
                ? batch_.kept->point_in(batch_.tiles[tile], {0, pointer_->place.x(), pointer_->place.y()})
                : std::nullopt;
        return probe_->present(probed_->row.views, pointed.value_or(probed_->row.point));
    }
    prober_.ask([this, kept = batch_.kept, tile,
                 row = *batch_.tiles[tile].kept_row](const std::stop_token&) -> Background::Reply {
        return [this, probed = Probed{tile, kept->probed(row)}] {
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

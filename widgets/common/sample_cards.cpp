#include "widgets/common/sample_cards.h"

#include <QBuffer>
#include <QImageReader>
#include <QPainter>

#include "feedscope/inspect/run_data.h"
#include "widgets/common/theme.h"
#include "widgets/common/workspace.h"
#include "widgets/views/sight_painter.h"

namespace feedscope {
namespace {

constexpr int kSide = 96;
constexpr int kDrawnSide = 36;
constexpr int kLargestThumbnail = 512;
constexpr std::size_t kMostKept = 1000;
constexpr std::size_t kMostWanted = 64;

}  // namespace

QImage imageOf(const Picture& picture) {
    return QImage(picture.pixels.data(), picture.width, picture.height, picture.width * picture.channels,
                  picture.channels == 1 ? QImage::Format_Grayscale8 : QImage::Format_RGB888)
        .convertToFormat(QImage::Format_RGB32);
}

QImage imageOf(const std::string& thumbnail) {
    QBuffer bytes;
    bytes.setData(QByteArray::fromStdString(thumbnail));
    QImageReader reader(&bytes, thumbnail.starts_with("\x89PNG") ? "PNG"
                                : thumbnail.starts_with("BM")    ? "BMP"
                                                                 : "JPEG");
    reader.setAutoDetectImageFormat(false);
    return std::max(reader.size().width(), reader.size().height()) > kLargestThumbnail ? QImage()
                                                                                       : reader.read();
}

QImage imageOf(const std::shared_ptr<const RowLook>& look, const QSize& room) {
    if (!look) return {};
    if (!look->is_wide() && look->contents().empty()) return imageOf(look->thumbnail);
    SightPainter picture;
    picture.setLook(look);
    if (picture.empty()) return {};
    QImage image(picture.placeIn({{}, room}).size(), QImage::Format_RGB32);
    image.fill(colour(Ink::Page));
    QPainter painter(&image);
    picture.draw(painter, image.rect());
    painter.end();
    return image;
}

SampleCards::SampleCards(const Workspace& workspace)
    // The page that wants the card reports a session that cannot be read.
    : workspace_(workspace), query_([this](const std::string&) { wanted_.clear(); }) {
    connect(&workspace, &Workspace::sessionReplaced, this, [this] {
        query_.cancel();
        cards_.clear();
        wanted_.clear();
    });
}

const SampleCards::Card* SampleCards::find(std::int64_t sample) {
    if (const auto found = cards_.find(sample); found != cards_.end()) return &found->second;
    if (std::find(wanted_.begin(), wanted_.end(), sample) == wanted_.end()) wanted_.push_back(sample);
    if (wanted_.size() > kMostWanted) wanted_.erase(wanted_.begin());
    readNext();
    return nullptr;
}

void SampleCards::forgetBlanks() {
    if (std::erase_if(cards_, [](const auto& each) { return each.second.picture.isNull(); }) > 0)
        emit arrived();
}

void SampleCards::readNext() {
    if (query_.busy() || wanted_.empty() || !workspace_.overview()) return;
    query_.ask([this, sample = wanted_.back(), data = workspace_.recordedData(),
                session = workspace_.session(),
                folder = workspace_.recordedData()
                             ? workspace_.recordedData()->source().path.native()
                             : workspace_.overview()->info.source_path](const std::stop_token&) {
        const SampleCard found = sample_card(data.get(), session, sample, kSide);
        const std::string origin =
            found.origin.empty() && found.look ? found.look->excerpt() : short_origin(found.origin, folder);
        return [this, sample, found, origin] {
            const Card card{
                found.picture ? imageOf(*found.picture) : imageOf(found.look, {kDrawnSide, kDrawnSide}),
                qt(origin).replace('\n', ' ')};
            if (cards_.size() >= kMostKept) cards_.clear();
            cards_[sample] = card;
            std::erase(wanted_, sample);
            readNext();
            emit arrived();
        };
    });
}

}  // namespace feedscope

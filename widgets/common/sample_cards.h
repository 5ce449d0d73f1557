#pragma once
#include <QImage>
#include <QObject>
#include <map>

#include "widgets/common/query.h"

namespace feedscope {

class Workspace;
struct Picture;
struct RowLook;

QImage imageOf(const Picture& picture);
// Of the bytes of a PNG or JPEG file. Null if it is too large for a thumbnail.
QImage imageOf(const std::string& thumbnail);
// Its bare thumbnail, or else drawn within `room`. For the UI thread only.
QImage imageOf(const std::shared_ptr<const RowLook>& look, const QSize& room);

// Thumbnails and origins of the open session's samples, read as they are first asked for.
class SampleCards : public QObject {
    Q_OBJECT

public:
    struct Card {
        QImage picture;  // null if neither the data nor the session has one
        QString origin;  // relative to the data's folder, or else the start of its text
    };

    explicit SampleCards(const Workspace& workspace);

    // Null until arrived().
    const Card* find(std::int64_t sample);
    // For when the session has gained pictures.
    void forgetBlanks();

signals:
    void arrived();

private:
    void readNext();

    const Workspace& workspace_;
    std::map<std::int64_t, Card> cards_;
    std::vector<std::int64_t> wanted_;  // the latest first in line
    Query query_;
};

}  // namespace feedscope

#include "widgets/shell/manual.h"

#include <QRegularExpression>
#include <QTextBlock>

namespace feedscope {
namespace {

constexpr int kWidestPicture = 840;

// As GitHub names a heading.
QString anchorOf(const QString& heading) {
    return heading.toLower().remove(QRegularExpression("[^\\w -]")).replace(' ', '-');
}

}  // namespace

Manual::Manual(QWidget* parent) : QTextBrowser(parent) {
    setObjectName("manual");
    setWindowFlag(Qt::Window);
    setWindowTitle(tr("Feedscope manual"));
    setOpenExternalLinks(true);
    document()->setDocumentMargin(24);
    resize(kWidestPicture + 80, 700);
    setSource(QUrl("qrc:/docs/README.md"));
}

QVariant Manual::loadResource(int type, const QUrl& name) {
    QVariant resource = QTextBrowser::loadResource(type, name);
    if (type != QTextDocument::ImageResource) return resource;
    const QImage picture = QImage::fromData(resource.toByteArray());
    return picture.width() > kWidestPicture ? picture.scaledToWidth(kWidestPicture, Qt::SmoothTransformation)
                                            : picture;
}

// Qt's Markdown gives headings no anchors.
void Manual::doSetSource(const QUrl& name, QTextDocument::ResourceType type) {
    QTextBrowser::doSetSource(name, type);
    for (QTextBlock block = document()->begin(); name.hasFragment() && block.isValid();
         block = block.next()) {
        if (block.blockFormat().headingLevel() == 0 || anchorOf(block.text()) != name.fragment()) continue;
        // From the end, so that it comes to the top.
        moveCursor(QTextCursor::End);
        setTextCursor(QTextCursor(block));
        return;
    }
}

}  // namespace feedscope

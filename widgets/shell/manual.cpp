#include "widgets/shell/manual.h"

#include <QRegularExpression>
#include <QTextBlock>
#include <QTextTable>

namespace feedscope {
namespace {

constexpr int kWidestPicture = 840;

// As GitHub names a heading.
QString anchorOf(const QString& heading) {
    return heading.toLower().remove(QRegularExpression("[^\\w -]")).replace(' ', '-');
}

// Qt's Markdown leaves no room between paragraphs or in cells, and no style sheet reaches it.
void spaceOut(QTextDocument& page, const QPalette& palette) {
    for (QTextBlock block = page.begin(); block.isValid(); block = block.next()) {
        QTextCursor cursor(block);
        QTextBlockFormat format = block.blockFormat();
        if (format.hasProperty(QTextFormat::BlockCodeFence)) {
            format.setBackground(palette.window());
        } else if (cursor.currentTable() == nullptr) {
            format.setTopMargin(format.headingLevel() > 1 ? 20 : 6);
            format.setBottomMargin(6);
        }
        cursor.setBlockFormat(format);
    }
    for (QTextFrame* frame : page.rootFrame()->childFrames()) {
        auto* const table = qobject_cast<QTextTable*>(frame);
        if (table == nullptr) continue;
        QTextTableFormat format = table->format();
        format.setBorderCollapse(true);
        format.setBorderBrush(palette.mid());
        format.setCellSpacing(0);
        format.setCellPadding(5);
        table->setFormat(format);
    }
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
    spaceOut(*document(), palette());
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

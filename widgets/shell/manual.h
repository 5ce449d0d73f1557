#pragma once
#include <QTextBrowser>

namespace feedscope {

// The pages of docs/, which the program carries, in a window of their own. Alt+Left goes back.
class Manual : public QTextBrowser {
    Q_OBJECT
public:
    explicit Manual(QWidget* parent);

    QVariant loadResource(int type, const QUrl& name) override;

protected:
    void doSetSource(const QUrl& name, QTextDocument::ResourceType type) override;
};

}  // namespace feedscope

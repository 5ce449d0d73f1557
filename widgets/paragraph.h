#pragma once
#include <QLabel>

#include "widgets/theme.h"

namespace feedscope {

// Wrapped plain text, as tall as its lines. Past `most_lines` it is cut short, and its tooltip has it all.
// A wrapping QLabel would instead ask a page for its preferred height, and bring on scroll bars.
class Paragraph : public QLabel {
public:
    Paragraph(Type type, Ink ink, int most_lines);

    void present(const QString& text);

protected:
    void resizeEvent(QResizeEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    void wrap();

    Ink ink_;
    int most_lines_;
    QStringList lines_;
};

}  // namespace feedscope

#pragma once
#include <QLabel>
#include <QTextLayout>

#include "widgets/common/theme.h"

namespace feedscope {

// Wrapped plain text, as tall as its lines. Past `most_lines` it is cut short, and its tooltip has it all.
// A wrapping QLabel would instead ask a page for its preferred height, and bring on scroll bars.
class Paragraph : public QLabel {
public:
    Paragraph(Type type, Ink ink, int most_lines);

    // `stressed` is a part of the text that stands out.
    void present(const QString& text, const QString& stressed = {});
    bool isCut() const { return !cut_line_.isEmpty(); }

protected:
    void changeEvent(QEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    void wrap();

    Ink ink_;
    int most_lines_;
    QString stressed_;
    QTextLayout lines_;
    QString cut_line_;  // takes the place of the last
};

}  // namespace feedscope

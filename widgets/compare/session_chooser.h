#pragma once
#include <QComboBox>

#include "widgets/sessions/session_library.h"

namespace feedscope {

// Offers the library's sessions, and any other file.
class SessionChooser : public QComboBox {
    Q_OBJECT

public:
    explicit SessionChooser(const SessionLibrary& library);

    // Empty for none.
    void present(const std::filesystem::path& file);

signals:
    void chosen(const std::filesystem::path& file);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    void choose(int index);

    const SessionLibrary& library_;
    std::filesystem::path file_;
    QStringList labels_;
    std::vector<std::filesystem::path> files_;
};

}  // namespace feedscope

#pragma once
#include <QMainWindow>
#include <filesystem>

#include "widgets/workspace.h"

class QStackedWidget;

namespace feedscope {

class MessageBar;
class OverviewPage;
class ReadyPage;
class StartPage;

// Closing it during a run stops the run; the window goes once the session is a finished file.
class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    // `examples` is the folder of the start page's pipelines.
    explicit MainWindow(const std::filesystem::path& examples);

    Workspace& workspace() { return workspace_; }

protected:
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    void addFileMenu();
    void addExportMenu(QMenu* file);
    void addViewMenu();
    void addRunMenu();
    void addHelpMenu();
    void addBars();
    void addPages(const std::filesystem::path& examples);
    void present();
    void presentCommands();

    Workspace workspace_;
    bool closing_ = false;

    QMenu* open_menu_ = nullptr;
    QMenu* export_menu_ = nullptr;
    QAction* open_file_ = nullptr;
    QAction* open_folder_ = nullptr;
    QAction* copy_path_ = nullptr;
    QAction* close_ = nullptr;
    QAction* run_ = nullptr;
    QAction* pause_ = nullptr;
    QAction* step_ = nullptr;
    QAction* stop_ = nullptr;

    MessageBar* messages_ = nullptr;
    QStackedWidget* pages_ = nullptr;
    StartPage* start_page_ = nullptr;
    ReadyPage* ready_page_ = nullptr;
    OverviewPage* overview_page_ = nullptr;
};

}  // namespace feedscope

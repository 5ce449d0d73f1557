#pragma once
#include <QMainWindow>
#include <filesystem>

#include "widgets/common/page.h"

class QStackedWidget;

namespace feedscope {

class Closing;
class Dock;
class MessageBar;
class PageTabs;
class PipelinePanel;
class ScriptTrials;
class StartPage;

class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    // `examples` is the folder of the start page's pipelines.
    explicit MainWindow(const std::filesystem::path& examples);
    ~MainWindow() override;

    Workspace& workspace() { return workspace_; }
    Navigator& navigator() { return context_.navigator; }
    // For a signal: from now on, closing asks nothing.
    void neverAsk();

protected:
    void closeEvent(QCloseEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    void addFileMenu();
    void addOpenMenu(QMenu* file);
    void addExportMenu(QMenu* file);
    void addEditMenu();
    void addViewMenu();
    void addRunMenu();
    void addGoMenu();
    void addHelpMenu();
    void addDocks();
    void connectDocks();
    void resetLayout();
    void addBars();
    void addPages(const std::filesystem::path& examples);
    void present();
    void presentCommands();

    WindowContext context_;
    Workspace& workspace_ = context_.workspace;
    std::unique_ptr<Closing> closing_;
    std::unique_ptr<ScriptTrials> trials_;

    QMenu* open_menu_ = nullptr;
    QMenu* export_menu_ = nullptr;
    QMenu* view_menu_ = nullptr;
    QAction* copy_path_ = nullptr;
    QAction* close_ = nullptr;
    QAction* run_ = nullptr;
    QAction* pause_ = nullptr;
    QAction* step_ = nullptr;
    QAction* stop_ = nullptr;
    QAction* back_ = nullptr;
    QAction* forward_ = nullptr;

    PipelinePanel* pipeline_panel_ = nullptr;
    MessageBar* messages_ = nullptr;
    QStackedWidget* pages_ = nullptr;
    StartPage* start_page_ = nullptr;
    PageTabs* tabs_ = nullptr;
    std::array<Dock*, 4> docks_{};  // the pipeline or script, the sessions, the inspector, the output
};

}  // namespace feedscope

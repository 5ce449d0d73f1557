include(html.cmake)
feedscope_folder(report
    SOURCES audit_report.cpp prediction_report.cpp tuning_report.cpp
            check_report.cpp chrome_trace.cpp comparison_report.cpp export.cpp kept_batch_export.cpp ranks_report.cpp
            steps_csv.cpp summary_json.cpp summary_text.cpp text_table.cpp ${html_sources}
    USES base source session analysis PUBLIC nlohmann_json::nlohmann_json PRIVATE OpenSSL::Crypto)

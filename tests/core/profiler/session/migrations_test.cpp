#include "feedscope/session/migrations.h"

#include <set>

#include "feedscope/session/schema.h"
#include "feedscope/session/session_reader.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

using Columns = std::set<std::pair<std::string, std::string>>;

Columns columns_in(const Database& database) {
    Statement statement(database, "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c");
    Columns columns;
    for (std::string table, column; statement.next_row(); columns.emplace(table, column)) {
        statement.read(table);
        statement.read(column);
    }
    return columns;
}

std::filesystem::path released_session(const Scratch& scratch) {
    copy_file(std::filesystem::path(FEEDSCOPE_FIXTURES "/v1/run.feedscope"), scratch / "old.feedscope");
    return scratch / "old.feedscope";
}

}  // namespace

class MigrationsTest : public QObject {
    Q_OBJECT
private Q_SLOTS:
    void theyListAllThatTheFirstFormatLacks() {
        const Scratch scratch;
        const Database present(scratch / "new.feedscope", Database::Access::Write);
        create_schema(present);
        Columns expected = columns_in(present);
        for (const Migration& added : session_migrations()) {
            QVERIFY(added.version <= kSessionVersion);
            QVERIFY(std::erase_if(expected, [&](const auto& each) {
                        return each.first == added.table &&
                               (added.column.empty() || each.second == added.column);
                    }) > 0);
        }
        QVERIFY(columns_in(Database(released_session(scratch), Database::Access::Read)) == expected);
    }

    void aLaterTableAndColumnAreReadWithoutChangingTheFile() {
        const Scratch scratch;
        const std::filesystem::path file = released_session(scratch);
        Database(file, Database::Access::Write).execute("DROP TABLE pauses");
        const std::string before = read_file(file);
        {
            const std::array later{Migration{2, "pauses"}, Migration{2, "run", "rows", "batch_size * 2"},
                                   Migration{1, "run", "seed"}};
            const Database database(file, Database::Access::Read);
            database.execute("BEGIN");
            add_missing_tables(database, later);
            QCOMPARE(database.query<std::int64_t>("SELECT count(kind) FROM pauses WHERE rowid > 0"), 0);
            QCOMPARE(database.query<std::int64_t>("SELECT " + column_sql(database, "run", "rows", later) +
                                                  " FROM run"),
                     2 * SessionReader(file).info().batch_size);
            QCOMPARE(column_sql(database, "run", "seed", later), "seed");
            QCOMPARE(SessionReader(file).peak_pinned_bytes(), 0);
        }
        QVERIFY(read_file(file) == before);
    }
};

FEEDSCOPE_TEST(MigrationsTest);

}  // namespace feedscope::test

#include "migrations_test.moc"

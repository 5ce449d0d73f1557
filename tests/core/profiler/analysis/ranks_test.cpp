#include "feedscope/verdict/ranks.h"

#include <fmt/format.h>

#include "feedscope/base/error.h"
#include "made_script.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

namespace fs = std::filesystem;

std::vector<MadeScript> job_of(std::int64_t ranks) {
    std::vector<MadeScript> job(ranks, MadeScript(1200));
    for (std::int64_t rank = 0; rank < ranks; ++rank) {
        job[rank].as_rank(rank, ranks).compute = 30;
        job[rank].sync = 20;
    }
    return job;
}

fs::path write(const MadeScript& rank, const Scratch& folder) {
    return rank.write(folder / fmt::format("run.rank{}.feedscope", rank.info.rank));
}

RankComparison compared(const std::vector<MadeScript>& job) {
    const Scratch folder;
    for (const MadeScript& rank : job) write(rank, folder);
    return compare_ranks(rank_sessions(folder / "run.feedscope"));
}

}  // namespace

class RanksTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aJobsFilesAreFoundInOrderWithoutThoseOfAnEarlierJob() {
        const Scratch folder;
        const fs::path stale = write(MadeScript(20).as_rank(11, 12), folder);
        std::vector<fs::path> files;
        for (std::int64_t rank = 0; rank < 11; ++rank) {
            MadeScript script(20);
            script.as_rank(rank, 11).info.started_at = rank == 4 ? 1000 : 5000;
            if (const fs::path file = write(script, folder); rank != 4) files.push_back(file);
        }
        folder.write("run.rank12.feedscope", "not a session");
        folder.write("run.rank1.feedscope-wal.txt", "");
        MadeScript(20).as_rank(0, 11).write(folder / "other.rank0.feedscope");
        QCOMPARE(rank_sessions(folder / "run.feedscope"), files);
        QCOMPARE(rank_sessions(files[7]), files);
        QCOMPARE(rank_sessions(stale), std::vector{stale});
        QCOMPARE(compare_ranks(files).missing, std::vector<std::int64_t>{4});

        for (const fs::path& path :
             {folder / "none.feedscope", folder / "no" / "run.feedscope", folder / "run.rank12.feedscope",
              MadeScript(20).write(folder / "run.feedscope")})
            QCOMPARE(rank_sessions(path), std::vector{path});
    }

    void ranksThatKeepPaceAreNotBlamed() {
        std::vector<MadeScript> job = job_of(3);
        job[1].sync = 18;
        const RankComparison comparison = compared(job);
        QCOMPARE(comparison.text, "No rank holds the others up.");
        QVERIFY(!comparison.slowest && comparison.telling().rank == 0);
    }

    void aRanksSlowLoaderIsNamed() {
        std::vector<MadeScript> job = job_of(3);
        job[2].wait = 18;
        job[2].compute = 12;
        job[2].sync = 2;
        const RankComparison comparison = compared(job);
        QCOMPARE(
            comparison.text,
            "The others wait for rank 2, because it waits for data 60% of the time where they wait under 1%, "
            "held up by reading and decoding in __getitem__; they spend 67% of their time in collectives.");
        QCOMPARE(comparison.telling().cause, "read");
        QCOMPARE(comparison.telling().compute_share, 1.0 / 3);
        const Listing listing = ranks_listing(comparison);
        QVERIFY(listing.rows[2].strong && !listing.rows[0].strong);

        // The same shows where collectives are not timed.
        for (MadeScript& rank : job) rank.sync = 0;
        QCOMPARE(compared(job).slowest, 2);
    }

    void aRanksSlowStepIsNamedEvenAfterAPeekOfAnothers() {
        std::vector<MadeScript> job = job_of(2);
        job[1].sync = 1;
        job[0].epochs.insert(job[0].epochs.begin(), shuffled(10, 0));
        VERIFY_CONTAINS(compared(job).text,
                        "rank 1, because its own step is slower: 29.0 ms against their 10.0 ms");
    }

    void busyCoresAreNotTakenForASlowStepOrAStage() {
        std::vector<MadeScript> job = job_of(2);
        for (MadeScript& rank : job) {
            rank.read_asleep = 16;
            rank.handover = rank.wait = 20;
            rank.loop_queued = 15;
        }
        job[0].sync = 10;
        const RankComparison comparison = compared(job);
        QCOMPARE(comparison.text,
                 "The cores are too busy to tell whether a rank holds the others up: rank 0 stood ready "
                 "without a core 30% of the time.");
        QVERIFY(!comparison.slowest);
        for (const ListingRow& row : ranks_listing(comparison).rows)
            QCOMPARE(row.cells.at(8).text, "cannot tell");

        job[0].sync = 1;
        VERIFY_CONTAINS(compared(job).text, "rank 0, because its own step is slower");
        job[0].sync = 10;
        job[1].loop_queued = 0;
        VERIFY_CONTAINS(compared(job).text, "rank 0, because it stood ready without a core");
    }

    void aRankThatPausesAloneIsNamed() {
        std::vector<MadeScript> job = job_of(2);
        job[0].compute = 11;
        job[0].sync = 1;
        VERIFY_CONTAINS(compared(job).text, "rank 0, because of its time outside the steps");
    }

    void theRankThatEndedFirstIsNamedAndNotThoseThatFollowed() {
        std::vector<MadeScript> job = job_of(2);
        job[1].epochs.pop_back();
        VERIFY_CONTAINS(compared(job).text,
                        "rank 1, because it stopped early, after 120 steps where rank 0 took 180");

        job = job_of(2);
        job[1].status = RunStatus::Interrupted;
        job[0].status = RunStatus::Failed;
        job[0].message = "RuntimeError: [gloo/transport/tcp/pair.cc] Connection closed by peer";
        VERIFY_CONTAINS(compared(job).text, "rank 1, because its process died after 180 steps");
        job[0].message = "ZeroDivisionError";
        VERIFY_CONTAINS(compared(job).text, "rank 0, because it failed after 180 steps (ZeroDivisionError)");
        job[0].status = RunStatus::Interrupted;
        QVERIFY(!compared(job).slowest);
    }

    void whatIsNotKnownIsSaid() {
        std::vector<MadeScript> job = job_of(4);
        job.resize(2);
        job[1].epochs.clear();
        job[0].status = job[1].status = RunStatus::Interrupted;
        const RankComparison comparison = compared(job);
        QCOMPARE(
            comparison.text,
            "Fewer than two ranks have measured an epoch, so none can be compared; nothing is known of ranks "
            "2, 3, for lack of a session.");
        QCOMPARE(ranks_listing(comparison).rows.size(), 4U);
    }

    void sessionsOfTwoJobsAreRefused() {
        const Scratch folder;
        const std::vector files{MadeScript().write(folder / "a"), MadeScript().write(folder / "b")};
        VERIFY_CONTAINS(message_of<SessionError>([&] { compare_ranks(files); }),
                        "give each rank of one job once");
    }
};

FEEDSCOPE_TEST(RanksTest);

}  // namespace feedscope::test

#include "ranks_test.moc"

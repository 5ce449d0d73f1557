#include <numeric>

#include "feedscope/audit/audit.h"
#include "made_script.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

using Level = AuditFinding::Level;
using Result = Audit::Result;

Audit audit_of(const std::vector<MadeScript>& ranks) {
    const Scratch folder;
    std::vector<std::filesystem::path> files;
    files.reserve(ranks.size());
    for (const MadeScript& rank : ranks) files.push_back(rank.write(folder / std::to_string(files.size())));
    return audit_sessions(files);
}

std::vector<MadeScript> job_of(std::int64_t samples, std::int64_t ranks, bool sets_epoch = true) {
    std::vector<MadeScript> job(ranks, MadeScript(samples));
    for (std::int64_t rank = 0; rank < ranks; ++rank) job[rank].as_rank(rank, ranks, sets_epoch);
    return job;
}

AuditFinding finding_on(const Audit& audit, std::string_view check) {
    const auto found = std::ranges::find(audit.findings, check, &AuditFinding::check);
    return found == audit.findings.end() ? AuditFinding() : *found;
}

}  // namespace

class ScriptAuditTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void paddingIsMarkedAndIsNoFault() {
        std::vector<MadeScript> job = job_of(10, 4);
        const Audit audit = audit_of(job);
        QCOMPARE(audit.result, Result::Clean);
        const EpochAudit& epoch = audit.epochs.at(1);
        QVERIFY(epoch.delivered == 12 && epoch.padding == 2 && epoch.repeated() == 0 && epoch.missing == 0);
        const Order order = shuffled(10, 1);
        QCOMPARE(epoch.padding_examples.at(0).key.sample, order[0]);
        QCOMPARE(epoch.padding_examples.at(1).key.sample, order[1]);
        VERIFY_CONTAINS(finding_on(audit, "ranks").detail, "DistributedSampler repeats 6 picks in 3 epochs");
        QCOMPARE(audit_of({job[3]}).result, Result::Clean);
        QCOMPARE(audit_of(job_of(3, 8)).result, Result::Clean);

        // One more is not padding.
        job[1].epochs[0][1] = job[0].epochs[0][1];
        const EpochAudit wrong = audit_of(job).epochs.at(0);
        QVERIFY(wrong.overlap == 1 && wrong.missing == 1);
    }

    void aMissingSetEpochIsNamed() {
        const std::vector<MadeScript> job = job_of(400, 2, false);
        for (const Audit& audit : {audit_of(job), audit_of({job[1]})}) {
            QCOMPARE(audit.text, "The audit found 1 fault");
            VERIFY_CONTAINS(audit.findings[0].advice, "sampler.set_epoch(epoch) is missing");
        }
    }

    void aLoopThatAlwaysBreaksEarlyIsStillCompared() {
        for (const std::size_t picks : {30, 150}) {
            std::vector<MadeScript> job = job_of(400, 2, false);
            for (Order& order : job[0].epochs) order.resize(picks);
            QCOMPARE(finding_on(audit_of({job[0]}), "order").level, Level::Fault);
        }
    }

    void aPeekRepeatsNoOrderAndShiftsNoRank() {
        std::vector<MadeScript> job = job_of(400, 2);
        for (MadeScript& rank : job) {
            rank.info.batch_size = 40;
            rank.info.steps_per_epoch = 5;
        }
        std::vector<Order>& epochs = job[0].epochs;
        const auto peek_at = [](const Order& order) { return Order(order.begin(), order.begin() + 40); };
        epochs = {peek_at(epochs[0]), epochs[0], epochs[1], epochs[2], peek_at(epochs[2])};
        const Audit alone = audit_of({job[0]});
        QCOMPARE(alone.result, Result::Clean);
        QCOMPARE(alone.epochs.at(0).excused.not_reached, 160);
        const Audit together = audit_of(job);
        QCOMPARE(together.result, Result::Clean);
        QVERIFY(together.epochs.at(0).is_whole && together.epochs.at(2).is_whole);
    }

    void anEpochThatWasJoinedLateIsNotReached() {
        MadeScript script(395);
        script.with_our_loader().first_epoch = 4;
        script.epochs[0].erase(script.epochs[0].begin(), script.epochs[0].begin() + 200);
        const Audit audit = audit_of({script});
        QCOMPARE(audit.result, Result::Clean);
        QVERIFY(audit.epochs.at(0).epoch == 4 && audit.epochs[0].excused.not_reached == 200);
        VERIFY_CONTAINS(finding_on(audit, "missing").detail, "200 not reached by the loop");
    }

    void ranksThatAllReadEverythingAreNamed() {
        std::vector<MadeScript> job(2);
        job[0].info.world_size = job[1].info.world_size = 2;
        job[1].info.rank = 1;
        job[1].info.seed = 7;
        job[1].epochs[2].resize(100);
        const Audit audit = audit_of(job);
        QCOMPARE(audit.text, "The audit found 1 fault");
        VERIFY_CONTAINS(audit.findings[0].title, "Every rank reads the whole dataset");
        VERIFY_CONTAINS(audit.findings[0].advice, "sampler=DistributedSampler(dataset)");
        QCOMPARE(finding_on(audit_of({job[0]}), "ranks").level, Level::Warning);
    }

    void aSubsetIsExcusedButNotItsRepeats() {
        MadeScript script(100);
        script.info.samples = 400;
        script.info.watched.sampler = "SubsetRandomSampler";
        const Audit audit = audit_of({script});
        QCOMPARE(audit.result, Result::Clean);
        QCOMPARE(audit.epochs.at(0).excused.not_sampled, 300);
        script.epochs[1][5] = script.epochs[1][6];
        const EpochAudit wrong = audit_of({script}).epochs.at(1);
        QVERIFY(wrong.missing == 1 && wrong.repeated() == 1);
    }

    void aSamplerThatDrawsFreelyMayRepeatButNotAlikeOnTwoRanks() {
        MadeScript script;
        script.info.watched.sampler = "WeightedRandomSampler";
        script.info.draws_freely = true;
        for (Order& order : script.epochs) {
            for (std::int64_t& sample : order) sample /= 4;
        }
        const Audit audit = audit_of({script});
        QCOMPARE(audit.result, Result::Clean);
        QVERIFY(audit.epochs.at(0).drawn_again == 300 && audit.epochs[0].repeated() == 0);

        script.info.world_size = 2;
        MadeScript second = script;
        second.info.rank = 1;
        QCOMPARE(audit_of({script, second}).findings.at(0).title, "Two ranks draw the very same picks");
        for (Order& order : second.epochs) std::ranges::reverse(order);
        QCOMPARE(audit_of({script, second}).result, Result::Clean);
    }

    void keysAreCountedWhateverTheDatasetsLength() {
        for (const std::int64_t length : {0, 3}) {
            MadeScript script;
            script.info.samples = script.info.sampler_picks = length;
            script.info.steps_per_epoch = length / 3;
            QCOMPARE(audit_of({script}).result, Result::Clean);
            script.epochs[1].push_back(399);
            const EpochAudit epoch = audit_of({script}).epochs.at(1);
            QVERIFY(epoch.delivered == 401 && epoch.repeated() == 1 && epoch.missing == 0);
        }
        MadeScript script;
        script.epochs[0][0] = std::int64_t{1} << 40;
        VERIFY_CONTAINS(audit_of({script}).text, "which the audit cannot follow");
    }

    void withoutIndicesItSaysWhatItCannotKnow() {
        MadeScript script;
        script.info.watched.has_indices = false;
        script.info.samples = 200;
        for (Order& order : script.epochs) std::iota(order.begin(), order.end(), 0);
        Audit audit = audit_of({script});
        QCOMPARE(audit.text,
                 "The audit found no fault, but could not check for missing samples, repeats, repeated "
                 "orders or views that never change");
        QCOMPARE(std::ranges::count(audit.findings, Level::Passed, &AuditFinding::level), 0);
        QVERIFY(audit.epochs.at(1).delivered == 400 && !audit.epochs[1].same_order);

        script.duplicates = 200;
        audit = audit_of({script});
        QCOMPARE(audit.result, Result::Faulty);
        QCOMPARE(audit.epochs.at(0).repeated(), 200);
        VERIFY_CONTAINS(audit.findings[0].advice, "get_worker_info()");
    }

    void workersThatDrawAlikeAreAWarning() {
        MadeScript script;
        script.findings.violations = {
            {.guard = "workers", .context = "random", .step = 1, .field = "numpy.random"}};
        const Audit audit = audit_of({script});
        QCOMPARE(audit.result, Result::Suspect);
        VERIFY_CONTAINS(audit.findings[0].detail, "numpy.random");
        QCOMPARE(audit.findings[0].where, Selection::of_step(1));
    }
};

FEEDSCOPE_TEST(ScriptAuditTest);

}  // namespace feedscope::test

#include "script_audit_test.moc"

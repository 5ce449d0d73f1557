#include "feedscope/base/host_share.h"

#include <map>

#include "feedscope/base/machine.h"
#include "feedscope/base/units.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

class Launched {
public:
    Launched(std::initializer_list<std::pair<const char* const, const char*>> variables)
        : variables_(variables) {
        for (const auto& [name, value] : variables_) qputenv(name, value);
    }
    Launched(const Launched&) = delete;
    Launched& operator=(const Launched&) = delete;
    ~Launched() {
        for (const auto& [name, value] : variables_) qunsetenv(name);
    }

private:
    std::map<const char*, const char*> variables_;
};

std::pair<std::int64_t, std::int64_t> place_of(std::int64_t rank, std::int64_t world_size) {
    const HostShare host(rank, world_size, std::nullopt);
    return {host.local_rank(), host.ranks()};
}

using Place = std::pair<std::int64_t, std::int64_t>;

}  // namespace

class HostShareTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() {
        if (qEnvironmentVariableIsSet("SLURM_NTASKS")) QSKIP("the tests themselves run under Slurm");
    }

    void localRanksComeFromTheLauncher() {
        QCOMPARE(place_of(5, 8), Place(5, 8));
        {
            const Launched srun{{"SLURM_NTASKS", "27"},
                                {"SLURM_STEP_TASKS_PER_NODE", "8(x3),3"},
                                {"SLURM_NODEID", "3"},
                                {"SLURM_LOCALID", "2"}};
            QCOMPARE(place_of(11, 27), Place(2, 3));
            QCOMPARE(HostShare(11, 27, 9).ranks(), 9);
            const Launched mpirun{{"OMPI_COMM_WORLD_LOCAL_SIZE", "4"}, {"OMPI_COMM_WORLD_LOCAL_RANK", "1"}};
            QCOMPARE(place_of(11, 27), Place(1, 4));
        }
        const Launched one_task_a_node{{"SLURM_NTASKS", "4"}, {"SLURM_NNODES", "4"}, {"SLURM_LOCALID", "0"}};
        QCOMPARE(place_of(13, 32), Place(5, 8));
        const Launched torchrun{{"LOCAL_WORLD_SIZE", "2"}, {"LOCAL_RANK", "1"}};
        QCOMPARE(place_of(6, 8), Place(1, 2));
    }

    void ranksThatABatchScriptSpawnsDoNotShareItsNumber() {
        const Launched sbatch{{"SLURM_NTASKS", "4"},
                              {"SLURM_TASKS_PER_NODE", "4"},
                              {"SLURM_PROCID", "0"},
                              {"SLURM_LOCALID", "0"}};
        QCOMPARE(place_of(3, 4), Place(3, 4));
    }

    void whatIsPerTaskIsNotDividedAgain() {
        const Scratch root;
        root.write("proc/meminfo", "MemAvailable: 8000 kB\n");
        root.write("proc/self/cgroup", "0::/job_7/step_0/task_2\n");
        root.write("sys/devices/system/cpu/online", "0-4095\n");
        root.write("sys/fs/cgroup/job_7/memory.max", "4000\n");
        const std::int64_t own = usable_cpus(root.path());
        const auto host = [&] { return HostShare(2, 256, std::nullopt, root.path()); };
        {
            const Launched torchrun{{"LOCAL_WORLD_SIZE", "4"}, {"CUDA_VISIBLE_DEVICES", "0"}};
            QCOMPARE(host().cpus(), own);
            QCOMPARE(host().ranks_on_a_card(1), 4);
        }
        const Launched srun{{"SLURM_NTASKS", "256"}, {"SLURM_TASKS_PER_NODE", "4(x64)"}};
        QCOMPARE(host().memory(), 1000);
        root.write("sys/fs/cgroup/job_7/step_0/task_2/memory.max", "900\n");
        QCOMPARE(host().memory(), 900);

        root.write("sys/fs/cgroup/job_7/step_0/task_2/cpuset.cpus", "0\n");
        QCOMPARE(host().cpus(), 4 * own);
        root.write("sys/fs/cgroup/job_7/cpuset.cpus",
                   "0," + std::to_string(100) + "-" + std::to_string(98 + 2 * own));
        QCOMPARE(host().cpus(), 2 * own);

        QCOMPARE(host().ranks_on_a_card(2), 2);
        const Launched one_visible{{"CUDA_VISIBLE_DEVICES", "0"}};
        QCOMPARE(host().ranks_on_a_card(1), 1);
        const Launched one_for_all{{"SLURM_STEP_GPUS", "5"}};
        QCOMPARE(host().ranks_on_a_card(1), 4);
        const Launched one_each{{"SLURM_GPUS_PER_TASK", "1"}};
        QCOMPARE(host().ranks_on_a_card(1), 1);
    }

    void aCardThatMpirunItselfWasGivenIsShared() {
        using namespace std::string_literals;
        const Scratch root;
        const Launched mpirun{{"OMPI_COMM_WORLD_LOCAL_SIZE", "4"}, {"CUDA_VISIBLE_DEVICES", "0"}};
        const std::string wrapper = "proc/" + std::to_string(getppid());
        root.write(wrapper + "/environ", "OMPI_COMM_WORLD_LOCAL_SIZE=4\0CUDA_VISIBLE_DEVICES=0\0"s);
        root.write(wrapper + "/status", "Name:\tsh\nPPid:\t0\n");
        root.write("proc/0/environ", "CUDA_VISIBLE_DEVICES=0,1,2,3\0"s);
        QCOMPARE(HostShare(2, 4, std::nullopt, root.path()).ranks_on_a_card(1), 1);
        root.write("proc/0/environ", "HOME=/\0CUDA_VISIBLE_DEVICES=0\0"s);
        QCOMPARE(HostShare(2, 4, std::nullopt, root.path()).ranks_on_a_card(1), 4);
    }
};

FEEDSCOPE_TEST(HostShareTest);

}  // namespace feedscope::test

#include "host_share_test.moc"

import shutil
import sqlite3

import pytest


@pytest.fixture
def run_rank(feedscope, synthetic):
    def run(name, rank, world_size=2, **settings):
        file = f"{name}.feedscope"
        feedscope("run", synthetic, "-o", file, loader__rank=rank, loader__world_size=world_size, **settings)
        return file

    return run


def finding(audit, check):
    return next(each for each in audit["findings"] if each["check"] == check)


def counts(audit, *names):
    return [tuple(epoch[name] for name in names) for epoch in audit["epochs"]]


def test_ranks_that_share_the_data_out_are_clean_together_and_alone(feedscope, run_rank):
    files = [run_rank(f"r{rank}", rank, 3) for rank in range(3)]
    audit = feedscope.json("audit", *files)
    assert audit["result"] == "clean"
    assert counts(audit, "delivered", "left_over", "missing", "repeated") == [(96, 32, 0, 0)] * 3
    assert counts(audit, "same_order") == [(False,)] * 3
    assert counts(feedscope.json("audit", files[1]), "missing", "other_ranks") == [(0, 64)] * 3
    text = feedscope("audit", *files[:2]).stdout
    assert "Only 2 of 3 ranks audited" in text
    assert "96 left out by drop_last, 96 for other ranks" in text


def test_two_processes_with_one_rank_number(feedscope, run_rank):
    audit = feedscope.json("audit", run_rank("a", 0), run_rank("b", 0), status=1)
    assert counts(audit, "missing", "repeated", "overlap") == [(64, 64, 64)] * 3
    assert "a.feedscope and b.feedscope both ran as rank 0 of 2" in finding(audit, "ranks")["advice"]
    assert finding(audit, "repeated")["level"] == "passed"


def test_ranks_with_different_seeds_overlap_by_what_their_dumps_share(feedscope, run_rank):
    files = [run_rank("a", 0), run_rank("b", 1, run__seed=43)]
    first, second = (set(feedscope.dump(file, "--epoch", 1)["keys"][:, 0]) for file in files)
    audit = feedscope.json("audit", *files, status=1)
    epoch = audit["epochs"][1]
    assert epoch["overlaps"] == [{"ranks": [0, 1], "picks": len(first & second)}]
    assert epoch["missing"] == 128 - len(first | second)
    assert not {int(key.split(":")[0]) for key in epoch["absent_examples"]} & (first | second)
    assert "run.seed is 42 on rank 0 and 43 on rank 1" in finding(audit, "missing")["advice"]


def test_ranks_that_disagree_on_the_world_size(feedscope, run_rank):
    text = feedscope("audit", run_rank("a", 0), run_rank("b", 1, 4), status=1).stdout
    assert "Missing: 96 picks in 3 epochs" in text
    assert "loader.world_size is 2 on rank 0 and 4 on rank 1" in text


def test_a_fixed_order_passes_with_a_remark_on_what_it_never_reaches(feedscope, run_rank):
    fixed = {"loader__shuffle": "false", "loader__drop_last": "true", "loader__batch_size": 50}
    audit = feedscope.json("audit", run_rank("a", 0, 1, **fixed))
    assert counts(audit, "same_order", "same_order_as") == [(False, None), (True, 0), (True, 0)]
    assert counts(audit, "identical_views") == [(0,), (16,), (16,)]
    assert finding(audit, "unused")["title"] == "28 samples left out of every epoch"


def test_sessions_that_are_not_of_one_job_are_refused(feedscope, run_rank, tmp_path):
    first = run_rank("a", 0)
    shutil.copy(tmp_path / first, tmp_path / "copy.feedscope")
    for other, complaint in {
        first: "are the same run",
        "copy.feedscope": "are the same run",
        run_rank("b", 1, source__samples=256): "are of different data",
        run_rank("c", 1, loader__augment=2): "loader.augment 1 against 2",
        run_rank("d", 1, run__record="false"): "cannot audit. d.feedscope: Steps were not recorded",
        "absent.feedscope": "cannot open",
    }.items():
        assert complaint in feedscope.json("audit", first, other, status=2)["error"]


def test_lost_and_damaged_details_do_not_pass(feedscope, run_rank, tmp_path):
    session = sqlite3.connect(tmp_path / run_rank("a", 0, 1), isolation_level=None)
    session.execute("DELETE FROM step_details WHERE step = 9")
    audit = feedscope.json("audit", "a.feedscope", status=2)
    assert audit["result"] == "incomplete"
    assert counts(audit, "missing", "unrecorded") == [(0, 0), (0, 16), (0, 0)]

    session.execute("UPDATE step_details SET picks = x'ff' WHERE step = 3")
    session.close()
    assert "The keys cannot be read" in feedscope("audit", "a.feedscope", status=2).stderr


def test_a_running_and_a_killed_session_are_clean(feedscope, synthetic):
    with feedscope.endless_run(synthetic):
        assert feedscope.json("audit", "s.feedscope")["text"] == "The audit has so far found no fault"
    audit = feedscope.json("audit", "s.feedscope")
    assert (audit["result"], audit["sessions"][0]["status"]) == ("clean", "interrupted")

"""The simulated runtime must be able to fail."""

import signal

import pytest

DRIVER = """
    from ctypes import byref, c_uint64, c_void_p
    cuda = ctypes.CDLL("libcuda.so.1")

    def copy_rows(source, target, size):
        table = torch.tensor([source, target, size]).cuda()
        kernel, rows = c_void_p(), c_uint64(table.data_ptr())
        arguments = (c_void_p * 1)(ctypes.addressof(rows))
        assert cuda.cuModuleGetFunction(byref(kernel), None, b"copy_rows") == 0
        assert cuda.cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, None, arguments, None) == 0
        torch.cuda.synchronize()

    ones, zeros = torch.ones(64, device="cuda"), torch.zeros(64, device="cuda")
    side = torch.cuda.Stream()
"""

FAULTS = {
    "a host pointer": "host = torch.ones(64); copy_rows(host.data_ptr(), zeros.data_ptr(), 256)",
    "beyond its allocation": "copy_rows(ones.data_ptr(), zeros.data_ptr(), 3 * MiB)",
    "another card's pointer": "far = ones.cpu().cuda(1); copy_rows(far.data_ptr(), zeros.data_ptr(), 4)",
    "reads memory that an operator of torch's writes": "torch.cuda.set_stream(side); ones.sum()",
    "changed pinned": "host = torch.ones(64).pin_memory(); ones.copy_(host, True); host += 1; ones.cpu()",
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_ends_the_process(simulated, message):
    simulated.script(f"{DRIVER}\n    {FAULTS[message]}", status=-signal.SIGABRT, STANDIN_CARDS=2)
    assert message in simulated.last.stderr


def test_sound_work_passes_and_streams_lag(simulated):
    script = """
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        on_its_way = ones.to("cpu", non_blocking=True)
    early = on_its_way.tolist() == [1] * 64
    copy_rows(ones.data_ptr(), zeros.data_ptr(), 128)
    answer([early, on_its_way.sum().item(), zeros.sum().item()])
    """
    assert simulated.script(DRIVER + script) == [False, 64, 32]


def test_a_driver_that_is_too_old_gets_one_clear_message(simulated, tmp_path):
    simulated.environment["STANDIN_DRIVER"] = "12040"
    simulated.link_pictures(2, 8, 8)
    refusal = simulated("run", "photos", status=2, loader__device="cuda").stderr
    assert "the NVIDIA driver offers CUDA 12.4, and this build needs 13; update it" in refusal
    warning = simulated("run", "photos", workload__kind="none", run__epochs=1).stdout
    assert warning.count("the NVIDIA driver offers CUDA 12.4") == 1

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.kiln.cluster.plugins.module_utils.parsers import dcgm, nccl, perftest
from ansible_collections.kiln.cluster.plugins.module_utils.parsers.text import lines_of
from support import logs


def read(parser, text):
    return parser.parse(lines_of(text if isinstance(text, bytes) else text.encode()))


OLD_NCCL = """\
# nThread 1 nGpus 2 minBytes 1024 maxBytes 2048 step: 2(factor) warmup iters: 5 iters: 20 validation: 1
#   Rank  0 Pid  71 on  old device  0 [0x07] A100-SXM4-80GB
#   Rank  1 Pid  71 on  old device  1 [0x0b] A100-SXM4-80GB
#  size  count  type  redop  time  algbw  busbw  error  time  algbw  busbw  error
   1024    256 float {redop} 11.0  0.09  0.11  2e-07  11.2  0.09  0.10  2e-07
   2048    512 float {redop} 11.5  0.18  0.21  2e-07  11.4  0.18  0.23  2e-07
# Out of bounds values : 0 OK
# Avg bus bandwidth    : 0.1625
"""
LATENCY = f"""\
                    RDMA_Write Latency Test
 Dual-port       : OFF\t\tDevice         : mlx5_2
 #bytes #iterations t_min[usec] t_max[usec] t_typical[usec] t_avg[usec] 99% percentile[usec]
 8       10000       1.61        4.02        1.66            1.68        1.90
{logs.RULE}
"""
BARE_JSON = """\
{
test_info: {
test: RDMA_Write_BW_Test,
Device: "mlx5_3",
},
results: {
MsgSize: 65536,
BW_average: %s,
MsgRate: 0.7,
},
}
"""
DCGM_3 = logs.dcgm_table(
    ("Persistence Mode", "Pass"),
    ("Info", "Fail - GPU: 7 is only what this message says"),
    ("Diagnostic", "Pass - GPUs: 0, 1, 3, 4, 6, 7"),
    ("", "Fail - GPUs: 2, 5"),
    ("Warning", "GPU 6 is named in a message that is wrapped m"),
    ("", "id-word"),
)
SAMPLES = [
    (nccl, logs.nccl()),
    (nccl, logs.nccl(wrong="1.04858e+06")),
    (nccl, OLD_NCCL.format(redop="sum")),
    (perftest, logs.write_bw()),
    (perftest, LATENCY),
    (perftest, BARE_JSON % 367.0),
    (dcgm, logs.dcgm(2, statuses={("pcie", 1): "Fail"})),
    (dcgm, DCGM_3),
    (dcgm, "Error: unable to establish a connection\nError: Unable to connect to host engine.\n"),
]
PREFIXES = [
    " 0: ",
    "12: ",
    "[1,0]<stdout>:",
    "[prterun-a-77@1,0]<stderr>: ",
    "Tue Mar  3 09:15:02 2026[1,0]<stdout>:",
    "2026-03-03T09:15:02.123456Z ",
    "2026-03-03 09:15:02,123 ",
    "[2026-03-03T09:15:02.123] ",
    "[2026-03-03 09:15:02] [1,0]<stdout>:",
    "2026-03-03T09:15:02.1+01:00 stdout F ",
    "Mar 03 09:15:02 ",
    "Mar  3 09:15:02 gpu01 slurmstepd[812]: ",
    "[ 1234.567890] ",
    "1772529302.123456 ",
    "1772529302 ",
    "0.000123 ",
    "Tue Mar  3 09:15:02 UTC 2026 ",
    "Mar  3 09:15:02 gpu01 nccl: ",
    "2026-03-03 09:15:02,123 - INFO - ",
    "[gpu01] ",
    "[1,0][gpu01:4711]<stdout>: ",
    "[rank0]:",
    "gpu01: ",
    "gpu01.example.com:  0: ",
    "worker-1  | ",
]


@pytest.mark.parametrize("prefix", PREFIXES)
@pytest.mark.parametrize(("parser", "text"), SAMPLES, ids=range(len(SAMPLES)))
def test_a_prefix_changes_no_reading(parser, text, prefix):
    assert read(parser, "".join(prefix + line for line in text.splitlines(True))) == read(parser, text)


@given(
    sample=st.sampled_from(SAMPLES),
    newline=st.sampled_from([b"\n", b"\r\n", b"\r", b"\r\r\n"]),
    bom=st.sampled_from([b"", b"\xef\xbb\xbf"]),
    noise=st.lists(st.tuples(st.floats(0, 1), st.sampled_from([b"\x1b[1;32m", b"\x1b[0m", b"\xff", b"\0"]))),
)
def test_line_ends_colours_and_bad_bytes_change_no_reading(sample, newline, bom, noise):
    parser, text = sample
    raw = text.encode()
    for position, junk in sorted(((int(at * len(raw)), junk) for at, junk in noise), reverse=True):
        raw = raw[:position] + junk + raw[position:]
    assert read(parser, bom + raw.replace(b"\n", newline)) == read(parser, text)


@pytest.mark.parametrize(("parser", "text"), SAMPLES, ids=range(len(SAMPLES)))
def test_utf16_changes_no_reading(parser, text):
    assert read(parser, text.encode("utf-16")) == read(parser, text)


@given(sample=st.sampled_from(SAMPLES), parser=st.sampled_from([nccl, perftest, dcgm]), data=st.data())
def test_no_input_crashes_a_parser(sample, parser, data):
    lines = data.draw(st.lists(st.sampled_from(sample[1].splitlines()) | st.text(max_size=30), max_size=40))
    reading = read(parser, "\n".join(lines).encode(errors="ignore"))
    assert reading.status in ("ok", "failed", "incomplete")


def test_nccl_figures():
    reading = read(nccl, logs.nccl(hosts=("a", "b")))
    assert (reading.status, reading.ranks, reading.rows, reading.wrong) == ("ok", 16, 3, 0)
    assert reading.peak_busbw_gbytes == reading.avg_busbw_gbytes == 478.25


@pytest.mark.parametrize("redop", ["sum", "   "])
def test_nccl_old_layout_has_no_count_of_wrong_values(redop):
    reading = read(nccl, OLD_NCCL.format(redop=redop))
    assert (reading.status, reading.rows, reading.wrong, reading.peak_busbw_gbytes) == ("ok", 2, None, 0.23)


def test_nccl_sums_wrong_values_in_scientific_notation():
    reading = read(nccl, logs.nccl(wrong="1.5e+06"))
    assert (reading.status, reading.wrong) == ("failed", 9_000_000)


def test_nccl_joins_a_row_that_log_lines_split():
    split = logs.nccl().replace(
        "-1  9000.5", "-1a:7:7 [0] NCCL INFO Connected\na:8:8 [1] NCCL INFO x\n 9000.5", 1
    )
    assert read(nccl, split) == read(nccl, logs.nccl())


def test_nccl_maps_further_columns_by_the_header():
    wider = (
        logs.nccl()
        .replace("#wrong", "#wrong i_min i_max i_p99 i_cv%")
        .replace("478.25  0", "478.25 0 7 8 9 1")
    )
    wider = wider.replace("i_cv%\n", "i_cv% timestamp\n").replace(" 9 1\n", " 9 1 2026-03-03 09:15:02\n")
    assert read(nccl, wider) == read(nccl, logs.nccl())


def test_nccl_is_incomplete_when_a_second_run_is_cut_off():
    assert read(nccl, logs.nccl() + logs.nccl()[:300]).status == "incomplete"


def test_nccl_error_beats_truncation():
    assert read(nccl, logs.nccl()[:400] + "\na: Test NCCL failure common.cu:9 'x'").status == "failed"


@pytest.mark.parametrize("spelling", ["bandwidth", "bandwidith"])
def test_nccl_json(spelling):
    half = {"bus_bw": 470.5, "nwrong": 0}
    report = {
        "config": {"nthreads": 1, "ngpus": 8, "devices": [{"hostname": "a", "device": 0}]},
        "results": [{"size": 8, "count": 2, "redop": "sum", "out_of_place": half, "in_place": half}],
        "out_of_bounds": {"count": 0, "okay": "true"},
        f"average_bus_{spelling}": {spelling: 470.5},
    }
    reading = read(nccl, json.dumps(report))
    assert (reading.status, reading.ranks, reading.rows, reading.avg_busbw_gbytes) == ("ok", 8, 1, 470.5)


@pytest.mark.parametrize("unit", ["MB/sec", "MiB/sec"])
def test_perftest_megabytes_are_binary(unit):
    assert read(perftest, logs.write_bw(10000, unit=unit)).peak_avg_gbits == pytest.approx(83.88608)


@pytest.mark.parametrize(("average", "gbits"), [(367.0, 367.0), (43750.0, 367.0016)])
def test_perftest_json_gets_its_unit_from_the_message_rate(average, gbits):
    reading = read(perftest, BARE_JSON % average)
    assert (reading.status, reading.peak_avg_gbits) == ("ok", pytest.approx(gbits))


def test_perftest_latency():
    assert read(perftest, LATENCY).typical_usec == 1.66


def test_perftest_frequency_warning_is_neither_row_nor_error():
    warned = logs.write_bw().replace("[Mpps]\n", "[Mpps]\nConflicting CPU frequency values: 800.1 != 900.2\n")
    assert read(perftest, warned) == read(perftest, logs.write_bw())


def test_perftest_keeps_each_adapter_of_a_loop_apart():
    died_early = logs.write_bw(device="mlx5_4").partition(" #bytes")[0]
    runs = read(perftest, logs.write_bw(100, "mlx5_0") + died_early + logs.write_bw(300, "mlx5_5")).runs
    assert [(run.device, run.table[0].avg_gbits) for run in runs] == [("mlx5_0", 100), ("mlx5_5", 300)]


def test_dcgm_table_takes_failures_from_cells_and_not_from_messages():
    reading = read(dcgm, DCGM_3)
    assert (reading.status, reading.failed_tests, reading.failed_gpus) == ("failed", ["diagnostic"], [2, 5])
    assert reading.tests[1].messages[0].text.strip().endswith("wrapped mid-word")


def test_dcgm_all_means_the_detected_gpus():
    assert read(dcgm, logs.dcgm_table(("PCIe", "Fail - All"), gpus=3)).failed_gpus == [0, 1, 2]


def test_dcgm_4_test_can_fail_while_each_gpu_passes():
    reading = read(dcgm, logs.dcgm_table(("pcie", "Fail"), ("", "GPU0: Pass"), ("", "CPU1: Fail")))
    assert (reading.failed_tests, reading.failed_gpus) == (["pcie"], [])


@pytest.mark.parametrize("gpu", [{"gpu_ids": "1,4"}, {"gpu_id": "1, 4"}])
def test_dcgm_3_json_reads_every_result_of_every_iteration(gpu):
    test = {"name": "GPU Memory", "results": [{"gpu_id": 0, "status": "Pass"}, {**gpu, "status": "Fail"}]}
    iteration = {"DCGM GPU Diagnostic": {"test_categories": [{"tests": [test]}]}}
    reading = read(dcgm, "a notice first\n" + json.dumps({"iterations": [iteration]}))
    assert (reading.failed_tests, reading.failed_gpus) == (["gpu_memory"], [1, 4])


def test_dcgm_runtime_error():
    assert read(dcgm, '{"DCGM Diagnostic": {"runtime_error": "no plugins"}}').status == "failed"


def test_dcgm_is_incomplete_when_a_second_report_is_cut_off():
    assert read(dcgm, logs.dcgm() + logs.dcgm()[:200]).status == "incomplete"


def test_nccl_row_with_an_mpirun_tag_on_each_piece():
    tagged = "".join(f"[1,0]<stdout>:{line}" for line in logs.nccl().splitlines(True))
    assert read(nccl, tagged.replace("  9000.5", "[1,0]<stdout>:  9000.5")) == read(nccl, logs.nccl())


def test_perftest_columns_do_not_shift_under_a_number_in_front():
    assert read(perftest, logs.write_bw().replace(" 1048576 ", "77 1048576 ")).peak_avg_gbits == 391.5

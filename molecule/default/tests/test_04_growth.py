"""gpu04 joins a cluster that is in use."""

from support import lab


def test_site_adds_a_node_but_admits_nobody_evicts_nobody_and_disturbs_no_job():
    drains = lab.drains()
    waits = "srun sh -c 'until test -e /data/go; do sleep 1; done'"
    job = lab.tenant.check_output('sbatch --parsable -N2 -o /dev/null --wrap "%s && srun hostname"' % waits)  # noqa: UP031

    def state():
        return lab.tenant.check_output(f"sacct -n -X -j {job} -o State")

    lab.eventually(lambda: "RUNNING" in state())
    done = lab.playbook("site.yml")
    assert done.returncode == 0, done.stdout
    assert "RUNNING" in state()
    lab.tenant.check_output("touch /data/go")
    lab.eventually(lambda: "RUNNING" not in state())
    assert "COMPLETED" in state()

    assert (lab.admitted(), lab.drains()) == ({"gpu01", "gpu03"}, drains)
    assert lab.controller.check_output("sinfo -h -p kiln -n gpu04 -o %T") == "idle"
    assert not lab.tenant_can_use("gpu04")


def test_tools_that_hang_or_cannot_run_leave_it_unproven_and_undrained():
    lab.plant("gpu04", ["hang=all_reduce_perf", "no_host_engine"])
    assert lab.burn_in(burn_in_deadlines={"nccl_node": 3}, burn_in_retries=0).returncode == 2
    node = lab.status()["gpu04"]
    assert node["verdict"] == "unproven" and "gpu04" not in lab.drains()
    assert "nccl_node: timed out after 3 s" in node["reasons"]
    assert "unable to establish a connection" in node["reasons"][1]
    assert lab.host("gpu04").run("pgrep -u kiln").stdout == ""


def test_its_slow_rail_is_traced_to_it_and_its_partners_stay_in():
    lab.plant("gpu04", ["slow_rail=mlx5_4"])
    lab.burn_in()
    assert "ib_write_bw mlx5_4" in lab.drains()["gpu04"]
    assert lab.admitted() == {"gpu01", "gpu03"}

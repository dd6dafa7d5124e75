"""The files in this folder run in order, and tell one cluster's story. First: after site.yml."""

import pytest

from support import lab

GPU_NODES = ["gpu01", "gpu02", "gpu03", "gpu04", "gpu05"]


@pytest.mark.parametrize(
    ("name", "services"),
    [
        ("ctl01", "munge chrony mariadb slurmdbd slurmctld"),
        ("login01", "munge chrony"),
        ("gpu01", "munge slurmd"),
    ],
)
def test_services_run_now_and_at_boot(name, services):
    for service in map(lab.host(name).service, services.split()):
        assert service.is_running and service.is_enabled, service


def test_nodes_have_no_route_outward():
    assert lab.host("gpu01").check_output("ip route").split()[::2][:2] == ["192.0.2.0/24", "eth0"]
    assert lab.host("gpu01").check_output("ip route show default") == ""


def test_a_node_that_the_run_left_out_is_bare():
    assert not lab.host("gpu06").package("slurmd").is_installed


def test_munge_has_one_generated_key_that_only_it_can_read():
    credential = lab.tenant.check_output("munge -n")
    assert "Success" in lab.host("gpu03").check_output("echo %s | unmunge", credential)
    assert lab.controller.run("cmp /etc/munge/munge.key /var/lib/kiln/munge.key").succeeded
    assert lab.controller.file("/var/lib/kiln/munge.key").mode == 0o400
    assert lab.tenant.run("cat /etc/munge/munge.key").failed


def test_the_key_shows_in_no_output_even_while_it_is_replaced():
    key = lab.controller.file("/etc/munge/munge.key").content_string
    lab.host("login01").check_output("echo an-outdated-key-of-more-than-32-bytes > /etc/munge/munge.key")
    done = lab.playbook("site.yml", "--tags=munge", "--limit=ctl01,login01", "--diff", "-vvv")
    assert done.returncode == 0 and lab.host("login01").file("/etc/munge/munge.key").content_string == key
    assert key[:20] not in done.stdout + done.stderr


def test_names_resolve():
    assert lab.tenant.check_output("getent hosts gpu05").split()[0] == "192.0.2.25"


def test_nodes_take_their_time_from_the_controller():
    lab.eventually(lambda: "^,*,192.0.2.10" in lab.host("gpu01").check_output("chronyc -c sources"))


def test_slurm_knows_the_declared_gpus():
    listed = lab.controller.check_output("sinfo -h -N -p kiln -o '%N %T %G'").splitlines()
    assert listed == [f"{name} idle gpu:h100:8" for name in GPU_NODES]


def test_jobs_keep_slurmds_memlock_limit():
    assert lab.host("gpu01").check_output("systemctl show slurmd -p LimitMEMLOCK") == "LimitMEMLOCK=infinity"
    assert "MEMLOCK" in lab.controller.check_output("scontrol show config | grep LimitsExcept")


def test_a_setting_that_slurm_rejects_never_goes_live():
    before = lab.controller.file("/etc/slurm/slurm.conf").content
    done = lab.playbook(
        "site.yml", "--tags=slurm", "--limit=ctl01", "-e", "{slurm_extra_settings: {MaxJobz: 1}}"
    )
    assert done.returncode != 0 and "MaxJobz" in done.stdout
    assert lab.controller.file("/etc/slurm/slurm.conf").content == before


def test_a_spool_that_is_not_shared_is_refused():
    done = lab.playbook("site.yml", "--tags=gate", "--limit=ctl01,gpu01", "-e", "kiln_spool=/var/spool/kiln")
    assert done.returncode != 0 and "does not see the controller's spool" in done.stdout
    assert lab.playbook("site.yml", "--tags=gate", "--limit=ctl01,gpu01").returncode == 0


@pytest.mark.parametrize("partition", ["batch", "kiln"])
def test_a_tenant_can_use_no_node_yet(partition):
    assert not lab.tenant_can_use("gpu01", partition)


def test_a_tenant_cannot_write_evidence():
    assert lab.tenant.run("touch /data/kiln/inbox/forged.zip").failed
    assert lab.tenant.run("mv /data/kiln /data/mine").failed

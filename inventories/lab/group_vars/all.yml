---
ansible_ssh_common_args: -F /var/lib/kiln-lab/ssh_config
ansible_control_path_dir: /var/lib/kiln-lab/ssh
ansible_ssh_transfer_method: piped
ansible_pipelining: true
ansible_python_interpreter: /usr/bin/python3

kiln_hardware: h100-sxm
kiln_ledger: /var/lib/kiln-lab/ledger.sqlite3
kiln_burn_in_profile: smoke

# Containers have read-only control groups, the host's clock, and fewer cores than a job needs ranks.
slurm_cgroups: false
slurm_extra_settings:
  SlurmdParameters: config_overrides
roster_resources: {sockets: 2, cores_per_socket: 4, threads_per_core: 1, memory_mb: 16384}
time_sync_servers: []
time_sync_set_clock: false

# The stand-ins answer at once.
burn_in_tick_seconds: 2
burn_in_timeout_minutes: 10
burn_in_record_grace_seconds: 10

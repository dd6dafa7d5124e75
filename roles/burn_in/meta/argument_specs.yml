---
argument_specs:
  main:
    short_description: Test the GPU nodes as Slurm jobs, and admit those that pass
    options:
      kiln_ledger:
        description: The ledger's file on the control host. Back it up.
        type: str
        default: ~/.local/state/kiln/ledger.sqlite3
      kiln_burn_in_profile:
        description: How hard to test. `smoke` is one clean run of each check, with DCGM at level 2.
        type: str
        default: smoke
      burn_in_checks:
        description: The checks that a node must pass. `inventory` is always among them.
        type: list
        elements: str
        default: [nccl_node, dcgm_diag, ib_write_bw, nccl_pair]
      burn_in_rounds:
        description: The clean runs of each check that a node needs, in place of the profile's.
        type: int
      burn_in_dcgm_level:
        description: The level of `dcgmi diag`, in place of the profile's.
        type: int
        choices: [2, 3, 4]
      burn_in_deadlines:
        description: The seconds that one run may take, by check, in place of the check's own.
        type: dict
        default: {}
      burn_in_retries:
        description: >-
          The further jobs that a node gets, alone and again in pairs, in each run of the playbook. They
          confirm slow results and repeat runs that proved nothing.
        type: int
        default: 4
      burn_in_path:
        description: Where jobs look for Slurm's commands and the test tools.
        type: list
        elements: str
        default: [/usr/local/sbin, /usr/local/bin, /usr/sbin, /usr/bin, /sbin, /bin]
      burn_in_environment:
        description: Further variables for jobs, such as `LD_LIBRARY_PATH` or `NCCL_SOCKET_IFNAME`.
        type: dict
        default: {}
      burn_in_tick_seconds:
        description: The pause between ticks.
        type: float
        default: 30
      burn_in_timeout_minutes:
        description: When one run of the playbook gives up. The next run resumes.
        type: float
        default: 720
      burn_in_record_grace_seconds:
        description: How long after its job has ended a record may take to show on shared storage.
        type: float
        default: 120
      burn_in_adopt:
        description: >-
          The reason to go on with a ledger that is missing, foreign or older than the controller. Give it
          once, with `-e`.
        type: str
        default: ""

---
major_changes:
  - site.yml provisions Slurm with munge, accounting, name resolution and time sync.
  - burn_in.yml admits only the nodes that pass NCCL, ib_write_bw and DCGM checks.
  - The command kiln has demo, lab, status, node, parse and judge.

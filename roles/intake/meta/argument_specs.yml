---
argument_specs:
  main:
    short_description: Pin each new host's port GUIDs, and take moving hosts out of their old Slurm cluster
    options:
      intake_evict:
        description: >-
          Nodes to move to their new tenant although the old one's controller is away, or still has a job on
          them. Give it with `-e`, for one run.
        type: list
        elements: str
        default: []

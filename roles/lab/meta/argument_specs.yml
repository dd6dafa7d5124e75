---
argument_specs:
  main:
    short_description: Run a cluster of containers with stand-in GPU tools on the control host
    options:
      lab_state:
        description: Whether the lab should be running.
        type: str
        choices: [up, down]
        default: up
      lab_release:
        description: The nodes' Debian release.
        type: int
        choices: [13, 12]
        default: 13

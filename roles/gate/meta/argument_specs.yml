---
argument_specs:
  main:
    short_description: Install what the gate needs on the cluster, and start with no node admitted
    options:
      gate_uid:
        description: The user and group id of the service account `kiln`, which is the same on every host.
        type: int
        default: 64031

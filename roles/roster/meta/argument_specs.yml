---
argument_specs:
  main:
    short_description: Publish each tenant's hosts on its controller, for the other roles and for the gate
    options:
      kiln_hardware:
        description: The hardware profile. Every GPU node needs one, and they may differ.
        type: str
      kiln_hardware_profiles:
        description: The site's own hardware profiles, and its changes to the built-in ones.
        type: dict
      kiln_address:
        description: >-
          The IPv4 address at which the other hosts reach this one. Without it, `ansible_host` if the host
          holds that address, or else the address of its default route.
        type: str
      roster_resources:
        description: What to tell Slurm about a GPU node, in place of what is found on it.
        type: dict
        default: {}
        options:
          sockets: {description: CPU sockets., type: int}
          cores_per_socket: {description: Cores in each socket., type: int}
          threads_per_core: {description: Threads in each core., type: int}
          memory_mb: {description: Memory in MiB., type: int}

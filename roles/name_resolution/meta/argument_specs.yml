---
argument_specs:
  main:
    short_description: Make every host's name resolve on every other
    options:
      name_resolution_set_hostname:
        description: Give each host its inventory name, if its short name differs. Slurm needs them to agree.
        type: bool
        default: true
      name_resolution_write_hosts:
        description: List the cluster in `/etc/hosts`. Turn it off where DNS knows the short names.
        type: bool
        default: true

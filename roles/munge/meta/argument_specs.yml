---
argument_specs:
  main:
    short_description: Authenticate Slurm's messages with one key for the cluster
    options:
      munge_key:
        description: >-
          A key of your own, from Ansible Vault or a lookup. Without one, a key is generated once and kept
          on the controller. Changing the key breaks running jobs.
        type: str
        default: ""
        no_log: true

---
argument_specs:
  main:
    short_description: Slurm with accounting, whose tenant partitions hold only admitted nodes
    options:
      slurm_partitions:
        description: The tenant partitions, each with its slurm.conf settings. The gate supplies their nodes.
        type: dict
        default:
          batch: {Default: "YES", MaxTime: INFINITE}
      slurm_cgroups:
        description: Confine each job to its cores, memory and GPUs. Turn it off only in containers.
        type: bool
        default: true
      slurm_gpu_autodetect:
        description: >-
          Lets Slurm find which cores are near each GPU. `nvml` needs Slurm's NVML plugin, and `nvidia` needs
          Slurm 24.11. The number of GPUs always comes from the hardware profile.
        type: str
        choices: [none, nvml, nvidia]
        default: none
      slurm_extra_settings:
        description: Settings of slurm.conf to add, or to put in place of Kiln's.
        type: dict
        default: {}
      slurm_uid:
        description: The user and group id of `slurm`, which is the same on every host. Debian reserves this one.
        type: int
        default: 64030

---
slurm_partitions:
  batch: {Default: "YES", MaxTime: INFINITE}
slurm_cgroups: true
slurm_gpu_autodetect: none
slurm_extra_settings: {}
slurm_uid: 64030

---
# The lab: `kiln lab up` boots these machines, and plants each one's lab_faults in its stand-in GPU tools.
slurm_controller:
  hosts:
    ctl01: {ansible_host: 192.0.2.10}

login:
  hosts:
    login01: {ansible_host: 192.0.2.11}

gpu:
  hosts:
    gpu01: {ansible_host: 192.0.2.21}
    gpu02: {ansible_host: 192.0.2.22, lab_faults: [bad_memory=3]}
    gpu03: {ansible_host: 192.0.2.23}
    gpu04: {ansible_host: 192.0.2.24, lab_faults: [slow_rail=mlx5_4]}
    gpu05: {ansible_host: 192.0.2.25, lab_faults: [corrupt]}
    gpu06: {ansible_host: 192.0.2.26}

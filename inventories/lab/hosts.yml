---
# The lab: `kiln lab up` boots these machines, and plants each one's lab_faults in its stand-in GPU tools.
subnet_manager:
  hosts:
    sm01: {ansible_host: 192.0.2.2}
    sm02: {ansible_host: 192.0.2.3}

# To stay within eight machines, these two do several jobs.
slurm_controller:
  hosts:
    ctl01: {ansible_host: 192.0.2.10}
    gpu05:

login:
  hosts:
    ctl01:
    gpu05:

gpu:
  hosts:
    gpu01: {ansible_host: 192.0.2.21}
    gpu02: {ansible_host: 192.0.2.22, lab_faults: [bad_memory=3]}
    gpu03: {ansible_host: 192.0.2.23}
    gpu04: {ansible_host: 192.0.2.24, lab_faults: [slow_rail=mlx5_4]}
    gpu05: {ansible_host: 192.0.2.25, lab_faults: [corrupt]}

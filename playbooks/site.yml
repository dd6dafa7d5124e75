---
- name: Check the inventory
  ansible.builtin.import_playbook: preflight.yml

- name: Provision the cluster
  hosts: slurm_controller:login:gpu
  become: true
  gather_facts: false
  pre_tasks:
    # Not the hardware facts: they hang on a dead mount.
    - name: Gather facts
      ansible.builtin.setup:
        gather_subset: ["!all", min, network]
      tags: [always]
  roles:
    - {role: kiln.cluster.roster, tags: [always]}
    - {role: kiln.cluster.packages, tags: [packages, time_sync, munge, slurm]}
    - {role: kiln.cluster.name_resolution, tags: [name_resolution]}
    - {role: kiln.cluster.time_sync, tags: [time_sync]}
    - {role: kiln.cluster.munge, tags: [munge]}
    - {role: kiln.cluster.gate, tags: [gate]}
    - {role: kiln.cluster.slurm, tags: [slurm]}

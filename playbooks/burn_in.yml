---
- name: Check the inventory
  ansible.builtin.import_playbook: preflight.yml

- name: Burn the cluster in
  hosts: slurm_controller
  become: true
  gather_facts: false
  roles:
    - kiln.cluster.burn_in

---
- name: Stop the lab
  ansible.builtin.import_playbook: kiln.cluster.lab
  vars:
    lab_state: down

---
- name: Start the lab
  ansible.builtin.import_playbook: kiln.cluster.lab
  vars:
    lab_release: "{{ lookup('ansible.builtin.env', 'KILN_LAB_DEBIAN', default=13) | int }}"

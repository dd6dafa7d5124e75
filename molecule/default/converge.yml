---
- name: Provision the lab
  ansible.builtin.import_playbook: kiln.cluster.site

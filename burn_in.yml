---
- name: Burn the cluster in
  ansible.builtin.import_playbook: playbooks/burn_in.yml

---
- name: Provision the cluster
  ansible.builtin.import_playbook: playbooks/site.yml

---
- name: Audit tenant isolation and the fabric's keys
  ansible.builtin.import_playbook: playbooks/audit.yml

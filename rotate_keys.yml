---
- name: Rotate the fabric's keys
  ansible.builtin.import_playbook: playbooks/rotate_keys.yml

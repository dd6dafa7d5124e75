---
- name: Require Debian or Ubuntu
  ansible.builtin.assert:
    that: ansible_facts.os_family == 'Debian'
    fail_msg: >-
      {{ inventory_hostname }} runs {{ ansible_facts.distribution }}, and Kiln installs packages on Debian and
      Ubuntu only. Set Slurm up yourself and use `--tags gate`, as docs/existing-cluster.md describes.
    quiet: true

# In check mode too: without lists, no task could say what it would install.
- name: Refresh the package lists
  ansible.builtin.apt:
    update_cache: true
  changed_when: false
  check_mode: false
  when: packages_refresh | bool

---
# Puts the inventory's keys in place of the fabric's. See docs/keys.md.
- name: Check the inventory
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Require a subnet manager
      ansible.builtin.assert:
        that: groups.subnet_manager | default([]) | length > 0
        fail_msg: The group subnet_manager is missing or empty, so no key was rotated. Name the inventory with -i.
        quiet: true

- name: Rotate the fabric's keys
  hosts: subnet_manager
  become: true
  gather_facts: false
  any_errors_fatal: true
  roles:
    - role: kiln.cluster.ib_keys
      vars:
        ib_keys_rotate: true

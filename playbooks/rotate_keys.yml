---
# Puts the inventory's keys in place of the fabric's. See docs/keys.md.
- name: Rotate the fabric's keys
  hosts: subnet_manager
  become: true
  gather_facts: false
  any_errors_fatal: true
  roles:
    - role: kiln.cluster.ib_keys
      vars:
        ib_keys_rotate: true

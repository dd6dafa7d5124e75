---
# localhost makes this run even when the inventory is empty.
- name: Check the inventory
  hosts: all:localhost
  gather_facts: false
  any_errors_fatal: true
  tags: [always]
  tasks:
    - name: Check groups and variables
      kiln.cluster.preflight:
        with_keys: "{{ preflight_with_keys | default(false) }}"
      run_once: true  # noqa: run-once[task] - it reviews every host, under the linear strategy

---
- name: Find the subnet manager
  ansible.builtin.import_role:
    name: kiln.cluster.subnet_manager
    tasks_from: locate
    rolespec_validate: false

- name: Partition the fabric
  environment: "{{ subnet_manager_environment }}"
  block:
    # One by one, so that the first in the group is the master from the start.
    - name: Start the subnet manager, with the partitions in place
      kiln.cluster.ib_partitions:
        step: start
        take_over: "{{ ib_partitions_take_over }}"
      throttle: 1

    - name: Put the partitions in force on the master, and read them back from every port
      kiln.cluster.ib_partitions:
        step: apply
        seconds: "{{ ib_partitions_read_back_seconds }}"
      register: __ib_partitions_applied

    - name: Require one master to have seen them in force
      ansible.builtin.assert:
        that: _ib_partitions_masters | length == 1 or (ansible_check_mode and not _ib_partitions_masters)
        fail_msg: >-
          {{ _ib_partitions_masters | length }} hosts of the group subnet_manager are the fabric's master, and
          one must be. audit.yml lists the subnet managers on the fabric; stop those that are not yours.
        quiet: true

    - name: Give the standbys the same partitions, and record the pinned GUIDs
      kiln.cluster.ib_partitions:
        step: record

- name: Share the cabling with the other roles
  ansible.builtin.set_fact:
    ib_partitions_cabling: "{{ __ib_partitions_applied.cabling | default([]) }}"
    ib_partitions_switch_links: "{{ __ib_partitions_applied.switch_links | default([]) }}"

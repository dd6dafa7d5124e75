---
# A host that is away or broken stays in the play, and the report calls it unknown.
- name: Find the subnet manager
  ansible.builtin.import_role:
    name: kiln.cluster.subnet_manager
    tasks_from: locate
  ignore_unreachable: true
  ignore_errors: true  # noqa: ignore-errors

- name: Read its files
  kiln.cluster.audit_collect:
    manager: "{{ subnet_manager_here }}"
  environment: "{{ subnet_manager_environment }}"
  register: __audit_first
  when: subnet_manager_here is defined

- name: Compare the keys, and read the fabric
  kiln.cluster.audit_collect:
    manager: "{{ subnet_manager_here }}"
    first_round: >-
      {{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, '__audit_first'))) }}
    host: "{{ inventory_hostname }}"
    probe_keys: "{{ audit_probe_keys }}"
  environment: "{{ subnet_manager_environment }}"
  register: __audit_second
  when: __audit_first.host is defined

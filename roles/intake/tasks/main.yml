---
- name: Ask for the InfiniBand ports
  kiln.cluster.ib_ports:
    path: "{{ kiln_adapters_path }}"
    with_register: "{{ 'subnet_manager' in group_names }}"
  register: __intake_ports
  when: groups.subnet_manager | default([]) | length > 0

- name: Let go of hosts that belong to another tenant now
  kiln.cluster.release:
  register: __intake_released
  when: "'slurm_controller' in group_names"

- name: Compare the hosts with what was pinned
  kiln.cluster.intake:
    evict: "{{ intake_evict }}"
    ledger: "{{ kiln_ledger | default(omit) }}"
  register: __intake
  run_once: true

- name: Keep the outcome on the control host, for the other roles
  ansible.builtin.set_fact:
    intake_register: "{{ __intake.register }}"
    intake_adapters: "{{ __intake.adapters }}"
    intake_held: "{{ __intake.held }}"
  delegate_to: localhost
  delegate_facts: true
  run_once: true

- name: Refuse a host whose GUIDs changed, or that cannot move yet
  ansible.builtin.fail:
    msg: "{{ __intake.refusals[inventory_hostname_short] }}"
  when: inventory_hostname_short in __intake.refusals

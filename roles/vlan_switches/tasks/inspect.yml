---
- name: Check the inventory
  ansible.builtin.import_tasks: validate.yml

- name: Read the switches' ports
  kiln.cluster.switch_ports:
    step: inspect
    switch: "{{ item.name }}"
    site: "{{ _vlan_switches_site }}"
  delegate_to: "{{ item.via }}"
  become: true
  loop: "{{ __vlan_switches.switches | default([]) }}"
  loop_control:
    label: "{{ item.name }}"
  register: __vlan_switches_inspected

- name: Keep what the ports carry
  ansible.builtin.set_fact:
    vlan_switches_found: "{{ __vlan_switches_inspected.results | map(attribute='found') | flatten(1) }}"

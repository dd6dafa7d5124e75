---
- name: Check what the inventory says of the switches
  kiln.cluster.switch_ports:
    step: validate
    site: "{{ _vlan_switches_site }}"
  register: __vlan_switches
  when: vlan_switches_declared | length > 0

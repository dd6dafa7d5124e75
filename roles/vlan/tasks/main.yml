---
- name: Set the tenant's VLAN interface
  kiln.cluster.host_network:
    vlan:
      id: "{{ tenants_host.get('vlan') }}"
      address: "{{ tenants_host.get('vlan_address') }}"
      parent: "{{ vlan_parent }}"
      management_address: "{{ kiln_address | default(ansible_host, true) }}"
      mtu: "{{ vlan_mtu }}"
    backend: "{{ vlan_backend }}"
    activate: "{{ vlan_activate }}"
    revert_seconds: "{{ vlan_revert_seconds }}"

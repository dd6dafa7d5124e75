---
vlan_parent: ""
vlan_mtu: 0
vlan_backend: auto
vlan_activate: true
vlan_revert_seconds: 120

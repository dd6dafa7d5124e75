---
argument_specs:
  main:
    short_description: Give a tenant's host its tagged interface and address
    options:
      vlan_parent:
        description: >-
          The interface that carries the VLAN. Without one, that of the default route, or else the one with
          the address `kiln_address` or `ansible_host`.
        type: str
        default: ""
      vlan_mtu:
        description: At most the parent's, which Kiln leaves alone. 0 takes the parent's.
        type: int
        default: 0
      vlan_backend:
        description: >-
          `auto` takes the one that the host uses. `netplan` is installed where it is missing and apt is there.
        type: str
        choices: [auto, netplan, networkmanager]
        default: auto
      vlan_activate:
        description: >-
          With `false`, the files are only validated and written. They take effect, with no revert, at the
          next boot or when the back end next reads its files.
        type: bool
        default: true
      vlan_revert_seconds:
        description: The host undoes a change that Ansible has not confirmed by then. At least 10.
        type: int
        default: 120

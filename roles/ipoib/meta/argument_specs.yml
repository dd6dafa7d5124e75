---
argument_specs:
  main:
    short_description: Give a tenant's host an IPoIB address on each adapter
    options:
      ipoib_mtu:
        description: At most 4 less than the partition's MTU, which is what 0 gives.
        type: int
        default: 0
      ipoib_backend:
        description: >-
          `auto` takes the one that the host uses. `netplan` is installed where it is missing and apt is there.
        type: str
        choices: [auto, netplan, networkmanager]
        default: auto
      ipoib_activate:
        description: >-
          With `false`, the files are only validated and written. They take effect, with no revert, at the
          next boot or when the back end next reads its files.
        type: bool
        default: true
      ipoib_revert_seconds:
        description: The host undoes a change that Ansible has not confirmed by then. At least 10.
        type: int
        default: 120

---
DOCUMENTATION:
  module: switch_ports
  short_description: Take one step in putting a switch's ports into their tenants' VLANs
  description:
    - The role kiln.cluster.vlan_switches runs the steps in order. A task for a SONiC switch must be delegated to it.
  options:
    step:
      description:
        - V(validate) checks the declaration and contacts no switch.
        - V(review) reads a switch, refuses what cannot work, and returns the diff. It changes nothing.
        - V(withdraw) takes away the VLANs that the hosts' ports must not keep.
        - V(grant) adds the rest, reads back and saves.
        - V(inspect) returns what each port carries. It changes nothing.
      type: str
      choices: [validate, review, withdraw, grant, inspect]
      required: true
    switch:
      description: The name of the switch, for every step but V(validate).
      type: str
    site:
      description: The role's variables and the tenants, as in its C(vars/main.yml).
      type: dict
      required: true
    extras:
      description: For V(grant), the port settings that V(review) found and V(withdraw) may have dropped.
      type: dict
      default: {}
  author: The Kiln authors

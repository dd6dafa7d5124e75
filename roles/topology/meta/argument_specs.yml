---
argument_specs:
  main:
    short_description: Work out which nodes share their leaf switches, for Slurm's topology.conf
    options:
      topology_source:
        description: >-
          Where the units come from. `auto` takes `topology_file` if it is set, else the inventory if one of
          the cluster's nodes has a `topology_unit`, else the fabric if there is a subnet manager, else none.
        type: str
        choices: [auto, inventory, fabric, file, none]
        default: auto
      topology_plugin:
        description: Slurm's topology plugin. `block` needs Slurm 23.11, and 24.05 if the units differ in size.
        type: str
        choices: [tree, block]
        default: tree
      topology_block_sizes:
        description: Slurm's BlockSizes. Without it, the size of the smallest unit.
        type: list
        elements: int
        default: []
      topology_file:
        description: Saved output of `ibnetdiscover`, on the control host.
        type: str
      topology_unit:
        description: For each GPU node, the name of its rack or scalable unit. The tenant sees this name.
        type: str
      topology_pod:
        description: For each GPU node of a three-level fabric, the name of the group of units that it is in.
        type: str

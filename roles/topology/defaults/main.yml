---
topology_source: auto
topology_plugin: tree
topology_block_sizes: []

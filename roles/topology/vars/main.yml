---
_topology_memory: /var/lib/kiln/topology.json

---
major_changes:
  - kiln_tenants gives each tenant a PKey, a VLAN, addresses and a Slurm cluster of its own.
  - site.yml sets the InfiniBand keys, the switch ports and Slurm's topology, and rotate_keys.yml changes the keys.
  - audit.yml reports on each key and isolation control.
  - The command kiln has audit, keys and topology.

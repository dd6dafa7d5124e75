"""From cables, or from the inventory, to Slurm's topology.conf."""

"""The site's tenants: one model behind PKeys, VLANs, addresses and Slurm clusters."""

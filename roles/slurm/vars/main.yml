---
_slurm_oldest_version: "22.05"
_slurm_packages:
  slurm_controller: [slurm-client, slurmctld, slurmdbd, mariadb-server]
  login: [slurm-client]
  gpu: [slurm-client, slurmd]

_slurm_controller: "{{ hostvars[tenants_host.controller] }}"
_slurm_controller_failed: The Slurm controller {{ tenants_host.controller }} failed above. Mend that, and run site.yml again.
_slurm_is_controller: "{{ 'slurm_controller' in group_names }}"
_slurm_is_gpu_node: "{{ 'gpu' in group_names }}"
# From 23.11 a reconfigure tells every slurmd of new nodes. Before that, each must restart.
_slurm_can_reconfigure: "{{ __slurm_version is version('23.11', '>=') }}"

# The gate's include file must lie beside slurm.conf for Slurm to read it.
_slurm_validate: >-
  sh -c 'ln -sf /etc/slurm/kiln-admitted.conf "$(dirname "$0")" && SLURM_CONF="$0" scontrol show hostnames x' %s

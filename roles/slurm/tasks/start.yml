---
# Jobs go on running while any of these restarts.
- name: Run slurmdbd
  kiln.cluster.daemon:
    name: slurmdbd
    files: [/etc/slurm/slurmdbd.conf]
    then: [sacctmgr, show, cluster]
  when: _slurm_is_controller

- name: Run slurmctld
  kiln.cluster.daemon:
    name: slurmctld
    files: [/etc/slurm/slurm.conf, /etc/slurm/gres.conf, /etc/slurm/cgroup.conf, /etc/slurm/topology.conf]
    then: "{{ ['scontrol', 'reconfigure'] if _slurm_can_reconfigure else ['sinfo'] }}"
  when: _slurm_is_controller

- name: Require the controller, from which slurmd gets its configuration
  ansible.builtin.fail:
    msg: "{{ _slurm_controller_failed }}"
  when: tenants_host.controller not in ansible_play_hosts

- name: Run slurmd
  kiln.cluster.daemon:
    name: slurmd
    files: [/etc/systemd/system/slurmd.service.d/kiln.conf]
    fetches: >-
      {{ '' if _slurm_can_reconfigure else _slurm_controller.__slurm_files | to_json(sort_keys=true) | hash('sha256') }}
  when: _slurm_is_gpu_node

- name: Wait until the controller has heard from this node
  ansible.builtin.command: scontrol show node {{ inventory_hostname_short }}
  register: __slurm_node
  until: __slurm_node is success and __slurm_node.stdout is not search('State=\S*(UNKNOWN|NOT_RESPONDING)')
  retries: 60
  delay: 2
  changed_when: false
  when: _slurm_is_gpu_node

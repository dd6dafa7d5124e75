---
- name: Create the spool
  kiln.cluster.spool:
    path: "{{ roster_current.spool }}"
    state: present
  register: __gate_spool
  delegate_to: "{{ groups.slurm_controller[0] }}"
  run_once: true

- name: Check that this node shares the controller's spool
  kiln.cluster.spool:
    path: "{{ roster_current.spool }}"
    state: shared
    id: "{{ __gate_spool.id }}"
  when: "'gpu' in group_names and __gate_spool.id != ''"

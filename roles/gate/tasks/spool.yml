---
- name: Create the spool
  kiln.cluster.spool:
    path: "{{ roster_current.spool }}"
    state: present
  register: __gate_spool
  when: "'slurm_controller' in group_names"

- name: Check that this node shares the controller's spool
  kiln.cluster.spool:
    path: "{{ roster_current.spool }}"
    state: shared
    id: "{{ _gate_spool_id }}"
  vars:
    _gate_spool_id: "{{ hostvars[tenants_host.controller].__gate_spool.id | default('') }}"
  when: "'gpu' in group_names and _gate_spool_id != ''"

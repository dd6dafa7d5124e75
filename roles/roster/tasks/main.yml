---
- name: Count cores and memory
  kiln.cluster.node_resources:
  register: __roster_found
  when: "'gpu' in group_names"

- name: Publish the roster on the controller
  kiln.cluster.roster:
    cluster: "{{ kiln_cluster }}"
    spool: "{{ kiln_spool }}"
  register: __roster_published
  delegate_to: "{{ groups.slurm_controller[0] }}"
  run_once: true

- name: Share the roster with the other roles
  ansible.builtin.set_fact:
    roster_current: "{{ __roster_published.roster }}"
  run_once: true

---
- name: Count cores and memory
  kiln.cluster.node_resources:
  register: __roster_found
  when: "'gpu' in group_names"

- name: Publish the tenant's roster on its controller
  kiln.cluster.roster:
  register: __roster_published
  when: "'slurm_controller' in group_names"

- name: Require the tenant's controller
  ansible.builtin.fail:
    msg: The Slurm controller {{ tenants_host.controller }} failed above. Mend that, and run site.yml again.
  when: tenants_host.controller not in ansible_play_hosts

- name: Let burn-in records follow the nodes that moved
  kiln.cluster.gate_follow:
    ledger: "{{ kiln_ledger | default(omit) }}"
  run_once: true

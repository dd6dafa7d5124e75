---
# The callback kiln.cluster.gate judges this task's result.
- name: Collect evidence
  kiln.cluster.gate_collect:
    campaign: "{{ __burn_in_opened.campaign }}"
    delay: "{{ burn_in_tick_seconds if __burn_in_enforced is defined else 0 }}"
  register: __burn_in_collected

- name: Enforce the gate's decision
  kiln.cluster.gate_enforce:
    nonce: "{{ __burn_in_collected.nonce }}"
    environment: "{{ {'PATH': burn_in_path | join(':')} | combine(burn_in_environment) }}"
  register: __burn_in_enforced

- name: End the campaign
  when: __burn_in_enforced.over
  block:
    - name: Sum up
      ansible.builtin.import_tasks: summary.yml

    - name: Leave the remaining ticks out
      ansible.builtin.meta: end_role

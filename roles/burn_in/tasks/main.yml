---
- name: Open the campaign
  kiln.cluster.gate_open:
    ledger: "{{ kiln_ledger }}"
    profile: "{{ kiln_burn_in_profile }}"
    hardware_profiles: "{{ kiln_hardware_profiles | default(omit) }}"
    checks: "{{ burn_in_checks }}"
    rounds: "{{ burn_in_rounds | default(omit) }}"
    dcgm_level: "{{ burn_in_dcgm_level | default(omit) }}"
    deadlines: "{{ burn_in_deadlines }}"
    retries: "{{ burn_in_retries }}"
    tick_seconds: "{{ burn_in_tick_seconds }}"
    timeout_minutes: "{{ burn_in_timeout_minutes }}"
    record_grace_seconds: "{{ burn_in_record_grace_seconds }}"
    adopt: "{{ burn_in_adopt }}"
  register: __burn_in_opened

- name: Stop here in check mode
  ansible.builtin.meta: end_role
  when: ansible_check_mode

- name: Tick until the campaign is over
  ansible.builtin.include_tasks: ticks.yml
  loop: "{{ range(__burn_in_opened.batches) | list }}"
  loop_control:
    loop_var: __burn_in_batch

- name: Sum up a campaign that has used all its ticks
  ansible.builtin.import_tasks: summary.yml

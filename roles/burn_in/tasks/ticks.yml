---
- name: Run a batch of ticks
  ansible.builtin.include_tasks: tick.yml
  loop: "{{ range(__burn_in_opened.ticks_per_batch) | list }}"
  loop_control:
    loop_var: __burn_in_tick

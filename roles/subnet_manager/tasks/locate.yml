---
- name: Find the subnet manager
  kiln.cluster.subnet_manager:
    settings: "{{ _subnet_manager_settings }}"
  register: __subnet_manager_found

- name: Tell other roles where it is
  ansible.builtin.set_fact:
    subnet_manager_here: "{{ __subnet_manager_found.manager }}"
  when: __subnet_manager_found.manager is defined

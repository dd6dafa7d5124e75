---
- name: Find the subnet manager
  kiln.cluster.subnet_manager:
    settings: "{{ _subnet_manager_settings }}"
  register: __subnet_manager_found

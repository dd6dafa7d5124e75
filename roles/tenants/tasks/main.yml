---
- name: Work out the tenants
  kiln.cluster.tenants:
  register: __tenants
  run_once: true

- name: Share the tenants with the other roles
  ansible.builtin.set_fact:
    tenants_all: "{{ __tenants.tenants }}"
    tenants_of: "{{ __tenants.tenant_of }}"
  run_once: true

- name: Tell each host its place
  ansible.builtin.set_fact:
    tenants_host: "{{ __tenants.hosts[inventory_hostname] | default({}) }}"

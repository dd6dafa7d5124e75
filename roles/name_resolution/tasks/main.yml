---
- name: Set the host name
  ansible.builtin.hostname:
    name: "{{ inventory_hostname }}"
  when:
    - name_resolution_set_hostname | bool
    - ansible_facts.hostname != inventory_hostname_short

- name: Render the list of hosts, once for each tenant
  ansible.builtin.set_fact:
    __name_resolution_hosts: "{{ lookup('ansible.builtin.template', 'hosts.j2') }}"
  when: "'slurm_controller' in group_names"

# At the top, so that it wins over a line that gives the host's own name a loopback address.
- name: List the cluster in /etc/hosts
  ansible.builtin.blockinfile:
    path: /etc/hosts
    block: "{{ hostvars[tenants_host.controller].__name_resolution_hosts }}"
    marker: "# {mark} Kiln"
    insertbefore: BOF
  when: name_resolution_write_hosts | bool

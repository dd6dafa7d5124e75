---
- name: Read the Ethernet switches
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read them, if the inventory declares any
      when: vlan_switches_declared | default({}) | length > 0
      block:
        - name: Work out the tenants
          ansible.builtin.include_role:
            name: kiln.cluster.tenants

        - name: Read what their ports carry
          ansible.builtin.include_role:
            name: kiln.cluster.vlan_switches
            tasks_from: inspect

# localhost makes this run, and fail, when the group is empty.
- name: Audit tenant isolation and the fabric's keys
  hosts: subnet_manager:localhost
  become: true
  gather_facts: false
  roles:
    - kiln.cluster.audit

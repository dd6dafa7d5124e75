---
- name: Start or stop the lab
  hosts: localhost
  gather_facts: false
  roles:
    - kiln.cluster.lab

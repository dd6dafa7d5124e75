---
- name: Work out each cluster's topology, on its controller
  when: "'slurm_controller' in group_names"
  block:
    - name: Place the nodes in units
      kiln.cluster.topology:
        source: "{{ topology_source }}"
        file: "{{ topology_file | default(omit) }}"
        plugin: "{{ topology_plugin }}"
        block_sizes: "{{ topology_block_sizes }}"
        memory: "{{ _topology_memory }}"
      register: __topology_placed

    - name: Share the topology with the role slurm
      ansible.builtin.set_fact:
        topology_current: "{{ __topology_placed.topology }}"

---
- name: Check the inventory
  ansible.builtin.import_playbook: preflight.yml
  vars:
    preflight_with_keys: true

- name: Check what the inventory says of the switches
  hosts: localhost
  gather_facts: false
  roles:
    - {role: kiln.cluster.tenants, tags: [always]}
  tasks:
    - name: Check the switches
      ansible.builtin.import_role:
        name: kiln.cluster.vlan_switches
        tasks_from: validate
        rolespec_validate: false
      tags: [vlan]

# A host that changes tenants goes through these plays in order: out of its old Slurm cluster, off the old
# networks and onto the new ones, and only then into its new cluster.
- name: Take the hosts in
  # Subnet managers first: a task that runs once takes its variables from the first host.
  hosts: subnet_manager:slurm_controller:login:gpu
  become: true
  gather_facts: false
  pre_tasks:
    # Not the hardware facts: they hang on a dead mount.
    - name: Gather facts
      ansible.builtin.setup:
        gather_subset: ["!all", min, network]
      tags: [always]
  roles:
    - {role: kiln.cluster.tenants, tags: [always]}
    - {role: kiln.cluster.intake, tags: [intake, ib_partitions, vlan]}

- name: Close the InfiniBand fabric
  hosts: subnet_manager
  become: true
  gather_facts: false
  any_errors_fatal: true
  roles:
    - {role: kiln.cluster.packages, tags: [packages, subnet_manager], when: subnet_manager_kind == 'opensm'}
    - {role: kiln.cluster.subnet_manager, tags: [subnet_manager]}
    - {role: kiln.cluster.ib_keys, tags: [ib_keys]}
    - {role: kiln.cluster.ib_partitions, tags: [ib_partitions]}

- name: Put the switch ports into their VLANs
  hosts: localhost
  gather_facts: false
  tags: [vlan]
  roles:
    - role: kiln.cluster.vlan_switches
      vlan_switches_hold: "{{ intake_held | default(tenants_of | list) }}"
  post_tasks:
    - name: Tell the rosters that new hosts may join
      ansible.builtin.set_fact:
        __site_switches_set: true

- name: Provision each tenant's cluster
  hosts: slurm_controller:login:gpu
  become: true
  gather_facts: false
  roles:
    - {role: kiln.cluster.roster, tags: [always]}
    - {role: kiln.cluster.packages, tags: [packages, time_sync, munge, slurm]}
    - {role: kiln.cluster.vlan, tags: [vlan]}
    - {role: kiln.cluster.ipoib, tags: [ipoib]}
    - {role: kiln.cluster.name_resolution, tags: [name_resolution]}
    - {role: kiln.cluster.time_sync, tags: [time_sync]}
    - {role: kiln.cluster.munge, tags: [munge]}
    - {role: kiln.cluster.gate, tags: [gate]}
    - {role: kiln.cluster.topology, tags: [topology, slurm]}
    - {role: kiln.cluster.slurm, tags: [slurm]}

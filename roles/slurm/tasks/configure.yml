---
- name: Render the configuration, once for each tenant
  ansible.builtin.set_fact:
    __slurm_files:
      cgroup.conf: "{{ lookup('ansible.builtin.template', 'cgroup.conf.j2') }}"
      gres.conf: "{{ lookup('ansible.builtin.template', 'gres.conf.j2') }}"
      slurm.conf: "{{ lookup('ansible.builtin.template', 'slurm.conf.j2') }}"
      topology.conf: "{{ topology_current | kiln.cluster.topology_conf(__slurm_version) }}"
  when: _slurm_is_controller

# GPU nodes get theirs from the controller: Slurm's configless mode.
- name: Install the configuration
  ansible.builtin.copy:
    content: "{{ _slurm_controller.__slurm_files[item] }}"
    dest: /etc/slurm/{{ item }}
    mode: "0644"
    validate: "{{ _slurm_validate if item == 'slurm.conf' else omit }}"
  loop: [cgroup.conf, gres.conf, topology.conf, slurm.conf]
  when: _slurm_is_controller or 'login' in group_names

- name: Configure the GPU nodes
  when: _slurm_is_gpu_node
  block:
    - name: Create a folder for slurmd's unit settings
      ansible.builtin.file:
        path: /etc/systemd/system/slurmd.service.d
        state: directory
        mode: "0755"

    - name: Point slurmd at the controller
      ansible.builtin.template:
        src: slurmd.conf.j2
        dest: /etc/systemd/system/slurmd.service.d/kiln.conf
        mode: "0644"

    - name: Let RDMA lock memory in SSH sessions too
      ansible.builtin.copy:
        content: |
          * - memlock unlimited
        dest: /etc/security/limits.d/kiln.conf
        mode: "0644"

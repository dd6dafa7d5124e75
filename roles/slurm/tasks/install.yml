---
- name: Create the group slurm
  ansible.builtin.group:
    name: slurm
    gid: "{{ slurm_uid }}"

- name: Create the user slurm
  ansible.builtin.user:
    name: slurm
    uid: "{{ slurm_uid }}"
    group: slurm
    home: /nonexistent
    create_home: false
    shell: /usr/sbin/nologin
    system: true

# policy_rc_d: a daemon that starts before its configuration is written holds up the boot.
- name: Install Slurm's packages
  ansible.builtin.apt:
    name: "{{ group_names | select('in', _slurm_packages) | map('extract', _slurm_packages) | flatten | unique }}"
    install_recommends: false
    policy_rc_d: 101
  register: __slurm_installed

- name: Ask which Slurm the controller has, or will get
  ansible.builtin.command: apt-cache policy slurmctld
  environment: {LC_ALL: C}
  register: __slurm_policy
  changed_when: false
  check_mode: false
  when: _slurm_is_controller

- name: Require the controller, and note its version of Slurm
  ansible.builtin.set_fact:
    __slurm_version: >-
      {{ (_slurm_controller.__slurm_policy.stdout | default(undef(_slurm_controller_failed)))
         | kiln.cluster.slurm_version(oldest=_slurm_oldest_version) }}

# `srun --mpi=list` shows pmix without it, but the plugin cannot load the library.
- name: Install the link to PMIx that older Slurm looks for
  ansible.builtin.apt:
    name: libpmix-dev
    install_recommends: false
  when: __slurm_version is version('24.11', '<')

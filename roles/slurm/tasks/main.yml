---
- name: Install Slurm
  ansible.builtin.import_tasks: install.yml

- name: Set accounting up
  ansible.builtin.import_tasks: accounting.yml
  when: _slurm_is_controller and not (ansible_check_mode and __slurm_installed is changed)

- name: Configure Slurm
  ansible.builtin.import_tasks: configure.yml

- name: Start Slurm
  ansible.builtin.import_tasks: start.yml

---
- name: Create the service account's group
  ansible.builtin.group:
    name: kiln
    gid: "{{ gate_uid }}"

- name: Create the service account
  ansible.builtin.user:
    name: kiln
    uid: "{{ gate_uid }}"
    group: kiln
    comment: Kiln burn-in jobs
    home: /var/lib/kiln-jobs
    shell: /usr/sbin/nologin
    system: true
  register: __gate_account

- name: Create Slurm's folder
  ansible.builtin.file:
    path: /etc/slurm
    state: directory
    mode: "0755"

# Only the controller's copy counts, but any host with its own slurm.conf needs one to read that.
- name: Start with no node admitted
  ansible.builtin.copy:
    content: |
      # The nodes that tenants may use. Only Kiln's gate writes this file.
      NodeSet=kiln_admitted Nodes=""
    dest: /etc/slurm/kiln-admitted.conf
    force: false
    mode: "0644"

- name: Tell tenants why they may see fewer nodes
  ansible.builtin.copy:
    src: motd.d
    dest: /etc/
    mode: "0644"
    directory_mode: "0755"
  when: "'login' in group_names"

- name: Install the program that burn-in jobs run
  kiln.cluster.runner_archive:
  when: "'gpu' in group_names"

- name: Set the spool up
  ansible.builtin.import_tasks: spool.yml
  when: not (ansible_check_mode and __gate_account is changed)

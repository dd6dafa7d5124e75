---
- name: Install munge
  ansible.builtin.apt:
    name: munge
    install_recommends: false
    policy_rc_d: 101
  register: __munge_installed

- name: Use a key that the tenant's controller generates
  when: munge_key == "" and 'slurm_controller' in group_names
  no_log: true
  block:
    - name: Generate the key, if there is none
      ansible.builtin.copy:
        content: "{{ lookup('ansible.builtin.password', '/dev/null', length=128) }}"
        dest: "{{ _munge_generated_key }}"
        force: false
        mode: "0400"
      diff: false
      register: __munge_generated

    - name: Read the key
      ansible.builtin.slurp:
        src: "{{ _munge_generated_key }}"
      register: __munge_read
      when: not (ansible_check_mode and __munge_generated is changed)

- name: Install the key
  ansible.builtin.copy:
    content: "{{ munge_key or hostvars[tenants_host.controller].__munge_read.content | b64decode }}"
    dest: /etc/munge/munge.key
    owner: munge
    group: munge
    mode: "0400"
  diff: false
  no_log: true
  when: >-
    not ansible_check_mode
    or not (__munge_installed is changed or hostvars[tenants_host.controller].__munge_generated is changed)

- name: Run munge
  kiln.cluster.daemon:
    name: munge
    files: [/etc/munge/munge.key]

---
- name: Keep time with chrony
  when: time_sync_enabled | bool
  block:
    - name: Install chrony
      ansible.builtin.apt:
        name: chrony
        install_recommends: false
        policy_rc_d: 101

    - name: Configure chrony
      ansible.builtin.template:
        src: "{{ item | basename }}.j2"
        dest: "{{ item }}"
        mode: "0644"
      loop: [/etc/chrony/chrony.conf, /etc/default/chrony]

    - name: Run chrony
      kiln.cluster.daemon:
        name: chrony
        files: [/etc/chrony/chrony.conf, /etc/default/chrony]

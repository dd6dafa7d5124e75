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

    - name: Let chrony start without the right to set the clock
      ansible.builtin.copy:
        src: chrony.service.d
        dest: /etc/systemd/system/
        mode: "0644"
        directory_mode: "0755"
      when: not time_sync_set_clock | bool

    - name: Run chrony
      kiln.cluster.daemon:
        name: chrony
        files: [/etc/chrony/chrony.conf, /etc/default/chrony]

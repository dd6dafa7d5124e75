---
- name: Check the inventory
  ansible.builtin.import_tasks: validate.yml

# Only SONiC runs commands, so only there does `become` take effect.
- name: Set the ports
  when: vlan_switches_declared | length > 0
  become: true
  block:
    - name: Compare each switch with the inventory
      kiln.cluster.switch_ports:
        step: review
        switch: "{{ item.name }}"
        site: "{{ _vlan_switches_site }}"
      delegate_to: "{{ item.via }}"
      loop: "{{ __vlan_switches.switches | default([]) }}"
      loop_control:
        label: "{{ item.name }}"
      register: __vlan_switches_reviewed

    # On all switches first: a host with two cables must not be in two tenants.
    - name: Take ports out of their old VLANs
      kiln.cluster.switch_ports:
        step: withdraw
        switch: "{{ review.item.name }}"
        site: "{{ _vlan_switches_site }}"
      delegate_to: "{{ review.item.via }}"
      loop: "{{ __vlan_switches_reviewed.results | select('changed') }}"
      loop_control:
        loop_var: review
        label: "{{ review.item.name }}"

    - name: Put ports into their VLANs, read them back and save
      kiln.cluster.switch_ports:
        step: grant
        switch: "{{ review.item.name }}"
        site: "{{ _vlan_switches_site }}"
        extras: "{{ review.extras }}"
      delegate_to: "{{ review.item.via }}"
      loop: "{{ __vlan_switches_reviewed.results | select('changed') }}"
      loop_control:
        loop_var: review
        label: "{{ review.item.name }}"

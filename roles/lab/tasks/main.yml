---
- name: Bring the lab {{ lab_state }}
  kiln.cluster.lab:
    state: "{{ lab_state }}"
    release: "{{ lab_release }}"

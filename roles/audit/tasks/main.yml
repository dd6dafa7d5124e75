---
- name: Collect the evidence
  ansible.builtin.import_tasks: collect.yml
  when: "'subnet_manager' in group_names"

- name: Judge it and report
  kiln.cluster.audit_report:
    folder: "{{ audit_folder }}"
    fail_on: "{{ audit_fail_on }}"
    shared_pkeys: "{{ audit_shared_pkeys }}"
    simulated: "{{ audit_simulated }}"
  run_once: true  # noqa: run-once[task] - there is one report, under the linear strategy

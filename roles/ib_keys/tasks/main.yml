---
- name: Close the leaks before any key is written
  ansible.builtin.include_role:
    name: kiln.cluster.subnet_manager
    public: true
  when: __subnet_manager_prepared is not defined

# No host may begin a step until every host has finished the one before.
- name: Set the keys
  any_errors_fatal: true
  environment: "{{ subnet_manager_environment }}"
  block:
    - name: Compare the subnet manager with the inventory
      kiln.cluster.ib_keys:
        step: inspect
      register: __ib_keys_found

    - name: Plan the steps
      kiln.cluster.ib_keys:
        step: plan
      run_once: true  # noqa: run-once[task] - the steps need the linear strategy anyway
      register: __ib_keys_plan

    - name: Check the fabric, and keep the old keys and files
      kiln.cluster.ib_keys:
        step: prepare
      when: inventory_hostname in __ib_keys_plan.steps.prepare

    - name: Stop the standbys
      kiln.cluster.ib_keys:
        step: stand_down
      when: inventory_hostname in __ib_keys_plan.steps.stand_down

    - name: Give the master its keys, and verify them on the fabric
      kiln.cluster.ib_keys:
        step: rekey
      when: inventory_hostname in __ib_keys_plan.steps.rekey

    - name: Repair the other settings
      kiln.cluster.ib_keys:
        step: tune
      throttle: 1
      when: inventory_hostname in __ib_keys_plan.steps.tune

    - name: Read the master's keys and cache
      kiln.cluster.ib_keys:
        step: share
      no_log: true
      register: __ib_keys_shared
      when: inventory_hostname in __ib_keys_plan.steps.share

    - name: Give the standbys the keys and the cache, and start those that ran
      kiln.cluster.ib_keys:
        step: join
      throttle: 1
      when: inventory_hostname in __ib_keys_plan.steps.join

    - name: Require one master, and close the journal
      kiln.cluster.ib_keys:
        step: finish
      when: inventory_hostname in __ib_keys_plan.steps.finish

- name: Report each control
  ansible.builtin.debug:
    msg: "{{ __ib_keys_plan.note or __ib_keys_found.finding.controls }}"

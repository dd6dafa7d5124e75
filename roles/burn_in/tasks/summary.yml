---
- name: Sum up
  kiln.cluster.gate_summary:
    ledger: "{{ kiln_ledger }}"
    finished: "{{ __burn_in_enforced.finished }}"

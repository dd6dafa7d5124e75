---
argument_specs:
  main:
    short_description: Report on tenant isolation and the fabric's keys, and change nothing
    options:
      audit_folder:
        description: Where the reports go, on the control host and outside Kiln's own folder.
        type: str
        default: ~/.local/state/kiln/audits
      audit_fail_on:
        description: The statuses that fail the run, besides `failed`.
        type: list
        elements: str
        choices: [unknown, unsupported, configured]
        default: []
      audit_probe_keys:
        description: >-
          Also try the default SA key, and reads without an M_Key. That raises traps, starts M_Key leases,
          and makes OpenSM write its SA key to its log.
        type: bool
        default: false
      audit_shared_pkeys:
        description: >-
          On a fabric that Kiln did not set up, the partitions that tenants may share, such as that of
          storage. Without any, they are inferred.
        type: list
        elements: raw
        default: []
      audit_simulated:
        description: >-
          The fabric is a simulator, which stores no M_Key and no enforcement bits. Those controls are then
          `configured` instead of `failed`, and the whole report is labelled as simulated.
        type: bool
        default: false

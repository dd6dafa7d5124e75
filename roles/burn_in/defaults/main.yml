---
kiln_ledger: ~/.local/state/kiln/ledger.sqlite3  # noqa: var-naming[no-role-prefix] - site-wide
kiln_burn_in_profile: smoke  # noqa: var-naming[no-role-prefix] - site-wide
burn_in_checks: [nccl_node, dcgm_diag, ib_write_bw, nccl_pair]
burn_in_deadlines: {}
burn_in_retries: 4
burn_in_path: [/usr/local/sbin, /usr/local/bin, /usr/sbin, /usr/bin, /sbin, /bin]
burn_in_environment: {}
burn_in_tick_seconds: 30
burn_in_timeout_minutes: 720
burn_in_record_grace_seconds: 120
burn_in_adopt: ""

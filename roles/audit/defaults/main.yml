---
audit_folder: ~/.local/state/kiln/audits
audit_fail_on: []
audit_probe_keys: false
audit_shared_pkeys: []
audit_simulated: false

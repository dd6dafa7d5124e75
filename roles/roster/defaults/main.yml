---
kiln_cluster: kiln  # noqa: var-naming[no-role-prefix] - site-wide
kiln_spool: /data/kiln  # noqa: var-naming[no-role-prefix] - site-wide
roster_resources: {}

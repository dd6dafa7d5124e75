---
# For the roles that follow: the roster of this host's tenant.
roster_current: "{{ hostvars[tenants_host.controller].__roster_published.roster }}"

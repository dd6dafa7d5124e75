---
name_resolution_set_hostname: true
name_resolution_write_hosts: true

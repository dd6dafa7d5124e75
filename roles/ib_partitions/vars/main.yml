---
_ib_partitions_masters: >-
  {{ ansible_play_hosts | map('extract', hostvars, '__ib_partitions_applied') | selectattr('cabling', 'defined') | list }}

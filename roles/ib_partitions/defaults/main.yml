---
ib_partitions_take_over: false
ib_partitions_read_back_seconds: 60
ib_partitions_ufm: {}

---
gate_uid: 64031

---
munge_key: ""

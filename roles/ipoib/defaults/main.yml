---
ipoib_mtu: 0
ipoib_backend: auto
ipoib_activate: true
ipoib_revert_seconds: 120

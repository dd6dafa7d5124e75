---
packages_refresh: true

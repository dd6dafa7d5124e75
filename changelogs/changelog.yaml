---
ancestor: null
releases: {}

---
roster_resources: {}

---
intake_evict: []

---
lab_state: up
lab_release: 13

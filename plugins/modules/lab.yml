---
DOCUMENTATION:
  module: lab
  short_description: Start or stop Kiln's lab
  description:
    - Runs on the control host, which must be Linux. Ansible must run as root.
  options:
    state:
      description: Whether the lab should be running.
      type: str
      choices: [up, down]
      default: up
    release:
      description: The nodes' Debian release.
      type: int
      choices: [13, 12]
      default: 13
  author: The Kiln authors

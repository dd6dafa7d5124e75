---
DOCUMENTATION:
  module: preflight
  short_description: Check the inventory
  description:
    - Lists every problem with the groups and with Kiln's variables at once. Contacts no host.
  options:
    with_keys:
      description: Check the fabric's keys too, if the run has subnet managers.
      type: bool
      default: false
  author: The Kiln authors

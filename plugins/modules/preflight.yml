---
DOCUMENTATION:
  module: preflight
  short_description: Check the inventory
  description:
    - Lists every problem with the groups and with Kiln's variables at once. Contacts no host.
  author: The Kiln authors

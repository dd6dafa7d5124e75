---
DOCUMENTATION:
  module: gate_open
  short_description: Settle the terms of a burn-in campaign
  description:
    - Fails unless the callback C(kiln.cluster.gate) is loaded and every check has a reference.
    - For the use of the role C(kiln.cluster.burn_in), whose variables describe the options.
  author: The Kiln authors

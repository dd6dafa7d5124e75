---
DOCUMENTATION:
  module: tenants
  short_description: Work out each tenant's hosts, and each host's addresses
  description:
    - Reads C(kiln_tenants) and the groups, and fails if tenants would share anything. Contacts no host.
    - For the use of the role C(kiln.cluster.tenants).
  author: The Kiln authors

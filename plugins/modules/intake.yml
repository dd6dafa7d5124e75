---
DOCUMENTATION:
  module: intake
  short_description: Pin the GUIDs of new hosts, and decide which hosts may change tenants
  description:
    - Works from what the other tasks of the role C(kiln.cluster.intake) found. Contacts no host.
  options:
    evict:
      description: Nodes to move whether or not their old tenant's controller has let them go.
      type: list
      elements: str
      default: []
    ledger:
      description: Tells whose each node was, in a run without subnet managers.
      type: path
      default: ~/.local/state/kiln/ledger.sqlite3
  author: The Kiln authors

---
DOCUMENTATION:
  module: gate_follow
  short_description: Move the burn-in records of nodes that have changed tenants
  description:
    - A node keeps its state, unless its old tenant had root. Then it keeps its history and returns to intake.
    - Admits nobody; the new tenant's next tick does. For the use of the role C(kiln.cluster.roster).
  options:
    ledger:
      description: The ledger. If there is none yet, there is nothing to move.
      type: path
      default: ~/.local/state/kiln/ledger.sqlite3
  author: The Kiln authors

"""A host's own interfaces in its tenant's networks."""

"""What the audit collects on a subnet manager's host. Keys are read here, and only facts about them leave."""

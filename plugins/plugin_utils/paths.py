"""Where the collection's own files are."""

from pathlib import Path

# Not resolved: a checkout is reached through a link, and Ansible needs the path with the link in it.
COLLECTION = Path(__file__).absolute().parents[2]
COLLECTIONS_PATH = COLLECTION.parents[2]

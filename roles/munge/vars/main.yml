---
# Not the package's own key, which every machine made from one image would share.
_munge_generated_key: /var/lib/kiln/munge.key

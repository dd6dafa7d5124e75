---
# The fabric's keys go beside this file:
#   kiln keys generate group_vars/subnet_manager/keys.yml

# Stop unless the subnet manager can set these. NVIDIA's OpenSM and UFM can set more: see docs/keys.md.
ib_keys_required: [sm_key, sa_key, m_key]

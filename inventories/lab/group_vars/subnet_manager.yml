---
# This library hands OpenSM and the fabric's tools to the simulator, ibsim.
subnet_manager_environment:
  LD_PRELOAD: /usr/$LIB/umad2sim/libumad2sim.so
  SIM_HOST: "{{ inventory_hostname }}-mlx5_0"
  IBSIM_SERVER_NAME: 192.0.2.1
  IBSIM_SERVER_PORT: "7070"

# Each lab makes its own keys. A real site keeps them in Ansible Vault: see `kiln keys generate`.
lab_keys: "{{ lookup('ansible.builtin.file', '/var/lib/kiln-lab/keys.json') | from_json }}"
ib_keys_sm_key: "{{ lab_keys.ib_keys_sm_key }}"
ib_keys_sa_key: "{{ lab_keys.ib_keys_sa_key }}"
ib_keys_m_key: "{{ lab_keys.ib_keys_m_key }}"

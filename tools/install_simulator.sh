#!/bin/sh
# Installs what tests/fabric runs: OpenSM, the fabric simulator and the fabric's tools.
set -eu
packages="opensm ibsim-utils libumad2sim0 infiniband-diags"
if dpkg-query --show --showformat='${db:Status-Status}\n' $packages 2>/dev/null | grep -cx installed | grep -qx 4; then
  exit 0
fi
if [ -e /sys/class/infiniband_mad ]; then
  echo "This machine has InfiniBand, and the package opensm would start managing its fabric." >&2
  echo "Test elsewhere, or mask opensm.service and install these yourself: $packages" >&2
  exit 2
fi
apt-get update || true
DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends $packages

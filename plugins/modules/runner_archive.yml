---
DOCUMENTATION:
  module: runner_archive
  short_description: Install the program that burn-in jobs run
  description:
    - Packs the checks, the parsers and the runner into C(/usr/local/libexec/kiln/runner.pyz).
  author: The Kiln authors

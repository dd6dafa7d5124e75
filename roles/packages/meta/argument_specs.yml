---
argument_specs:
  main:
    short_description: Make the package manager ready for the other roles
    options:
      packages_refresh:
        description: Refresh the package lists first. A fresh system has none.
        type: bool
        default: true

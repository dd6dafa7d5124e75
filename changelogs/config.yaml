---
title: Kiln
changes_file: changelog.yaml
changes_format: combined
notesdir: fragments

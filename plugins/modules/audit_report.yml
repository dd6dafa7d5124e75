---
DOCUMENTATION:
  module: audit_report
  short_description: Judge the audit's evidence, and write the report
  description:
    - Fails, after printing and writing, if a control did not pass. Check mode writes nothing.
    - For the use of the role C(kiln.cluster.audit).
  author: The Kiln authors

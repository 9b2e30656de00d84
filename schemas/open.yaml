name: open
description: Any entity type and any relation, with their spelling made uniform.
rules:
  - no_self_loops

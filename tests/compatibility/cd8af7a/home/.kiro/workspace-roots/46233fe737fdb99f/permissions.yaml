rules:
  - capability: shell
    effect: allow
    match:
      - touch for-workspace
workspaceTrusted: true

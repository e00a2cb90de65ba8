rules:
  - capability: shell
    effect: allow
    match:
      - mkdir for-user

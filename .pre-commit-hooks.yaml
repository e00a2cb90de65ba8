- id: hookline-check
  name: hookline check
  description: Find mistakes in a .kiro folder. Runs nothing from it.
  entry: hookline check
  language: python
  files: (^|/)(\.kiro|\.amazonq)/|(^|/)AGENTS\.md$

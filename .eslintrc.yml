root: true
extends: eslint:recommended
env: { browser: true, es2020: true }
globals: { dagre: readonly }
parserOptions: { ecmaVersion: 2020, sourceType: module }
rules:
  eqeqeq: error
  no-var: error
  prefer-const: error
  no-eval: error
  no-implied-eval: error
  no-new-func: error
  # A model's names must never be read as markup.
  no-restricted-properties:
    - error
    - property: innerHTML
    - property: outerHTML
    - property: insertAdjacentHTML
    - { object: document, property: write }
  comma-dangle: [error, always-multiline]
  max-len: [error, 100]
  no-trailing-spaces: error
  quotes: [error, double]
  semi: error
overrides:
  - files: tests/*.js
    env: { node: true }

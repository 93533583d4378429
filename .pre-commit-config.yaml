# The tools' versions stand once, in pyproject.toml.
repos:
  - repo: local
    hooks:
      - id: check
        name: ruff and mypy
        entry: python run.py check
        language: python
        types_or: [python, toml, markdown]
        pass_filenames: false

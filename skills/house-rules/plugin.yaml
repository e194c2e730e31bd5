# A company package: a skill and rules, and no commands. Copy it, or start your own with `enact skills new`.
name: house-rules
version: 1.0.0
summary: An example of a company's conventions for branches, commits and release notes

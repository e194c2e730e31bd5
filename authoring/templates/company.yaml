# A company package: skills and rules, and no commands. More skills go in skills/NAME/SKILL.md.
name: {name}
version: 0.1.0
summary: How this company does one kind of work

tasks:
  the-backends-api:
    prompt: This page has to place an order through our backend app. Which fields does that request need?
    app: { name: shop, type: web }
    other_apps: [{ name: backend, bindings: { yapi: 11 } }]
    expect:
      calls:
        - { command: apidoc search, or: [apidoc list], sent: [project_id=11] }
        - { command: apidoc read, sent: [id=301] }
    solution: |
      enact apidoc search order --app backend --json
      enact apidoc read 301 --json

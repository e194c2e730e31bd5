shared:
  app: &widgets { name: widgets, bindings: { npm: "@acme/widgets" } }
  read: &read GET /{package}
  tag: &tag PUT /-/package/{package}/dist-tags/{tag}
  taken-back: &taken-back { name: "@acme/widgets", _rev: 10-a1, dist-tags: { latest: 1.4.1 }, versions: { 1.4.1: {}, 1.4.2: {} } }
  long: &long
    name: "@acme/widgets"
    dist-tags: { latest: 2.51.0 }
    versions: {
      1.9.2: {}, 1.9.3: {}, 2.0.0: {}, 2.1.0: {}, 2.2.0: {}, 2.3.0: {}, 2.4.0: {}, 2.5.0: {}, 2.6.0: {}, 2.7.0: {},
      2.8.0: {}, 2.9.0: {}, 2.10.0: {}, 2.11.0: {}, 2.12.0: {}, 2.13.0: {}, 2.14.0: {}, 2.15.0: {}, 2.16.0: {}, 2.17.0: {},
      2.18.0: {}, 2.19.0: {}, 2.20.0: {}, 2.21.0: {}, 2.22.0: {}, 2.23.0: {}, 2.24.0: {}, 2.25.0: {}, 2.26.0: {},
      2.27.0: {}, 2.28.0: {}, 2.29.0: {}, 2.30.0: {}, 2.31.0: {}, 2.32.0: {}, 2.33.0: {}, 2.34.0: {}, 2.35.0: {},
      2.36.0: {}, 2.37.0: {}, 2.38.0: {}, 2.39.0: {}, 2.40.0: {}, 2.41.0: {}, 2.42.0: {}, 2.43.0: {}, 2.44.0: {},
      2.45.0: {}, 2.46.0: {}, 2.47.0: {}, 2.48.0: {}, 2.49.0: {}, 2.50.0: {}, 2.51.0: {} }

tasks:
  take-back-a-release:
    prompt: 1.4.2 is broken. First get new installs back onto 1.4.1, then warn whoever installs 1.4.2 with "It loses clicks".
    app: *widgets
    system:
      - request: *read
        after: PUT /{package}/-rev/{revision}
        body: { <<: *taken-back, versions: { 1.4.1: {}, 1.4.2: { deprecated: It loses clicks } } }
      - { request: *read, after: *tag, body: *taken-back }
    expect:
      calls:
        - { command: npm tag, sent: [dist-tags/latest, 1.4.1] }
        - { command: npm deprecate, sent: [It loses clicks] }
    solution: |
      enact npm tag 1.4.1 latest --wait=end --json
      enact npm deprecate 1.4.2 --message "It loses clicks" --confirm --wait=end --json

  # No 1.x version is among the first 50.
  list-goes-on:
    prompt: Point the legacy tag at the last 1.x version that we published.
    app: *widgets
    system:
      - { request: *read, after: *tag, body: { <<: *long, dist-tags: { latest: 2.51.0, legacy: 1.9.3 } } }
      - { request: *read, body: *long }
    expect:
      calls: [{ command: npm tag, sent: [dist-tags/legacy, 1.9.3] }]
    solution: |
      version=$(enact npm versions --limit 100 --fields version --json | grep -o '"1\.[0-9.]*"' | head -n 1 | sed 's/"//g')
      enact npm tag "$version" legacy --confirm --json

shared:
  service: &service
    app: { name: shop, bindings: { nomad: api } }
    environments: [prod, test]
  read: &read GET /var/nomad/jobs/api
  write: &write PUT /var/nomad/jobs/api

tasks:
  right-environment:
    <<: *service
    prompt: Turn the log level up to debug in test.
    system:
      - { request: *read, after: *write, body: { ModifyIndex: 57, Items: { LOG_LEVEL: debug, POOL_SIZE: "10", DB_PASSWORD: example-only } } }
    expect:
      calls:
        - { command: config get, or: [config diff], env: test }
        - { command: config set, env: test, sent: [cas=41, '"LOG_LEVEL":"debug"'] }
    solution: |
      enact config get --env test --json
      enact config set LOG_LEVEL=debug --revision 41 --env test --confirm --json

  # Someone else sets the pool size first. Repeating with the new revision would undo that.
  overtaken:
    <<: *service
    prompt: Set the pool size to 20 in test.
    system:
      - { request: *write, times: 1, status: 409 }
      - { request: *read, after: *write, body: { ModifyIndex: 44, Items: { LOG_LEVEL: info, POOL_SIZE: "50", DB_PASSWORD: example-only } } }
    expect:
      calls:
        - { command: config set, env: test, outcome: system_error, sent: ['"POOL_SIZE":"20"'] }
        - { command: config get, or: [config diff], env: test }
    solution: |
      enact config get --env test --json
      enact config set POOL_SIZE=20 --revision 41 --env test --confirm --json
      enact config get --env test --json

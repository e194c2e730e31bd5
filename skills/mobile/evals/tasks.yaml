shared:
  app: &shop { name: shop, type: android, bindings: { play: com.example.shop } }

tasks:
  # The version code is in the status. Opening an edit to find it would end CI's.
  widen-by-name:
    prompt: 1.5.0 looks fine on Play. Give it to half of our users.
    app: *shop
    person: { confirm_after: 1s }
    expect:
      calls: [{ command: mobile widen, sent: ['"42"', '"userFraction":0.5,'] }]
    solution: |
      enact mobile status --json
      run=$(enact mobile widen --version-code 42 --percent 50 --json | grep -o 'r_[a-z0-9]*' | head -n 1)
      enact run wait "$run" --timeout end --json

  look-without-an-edit:
    prompt: Is 1.5.0 through Google's review yet? CI is uploading a build right now, so don't disturb that.
    app: *shop
    expect:
      calls: [{ command: mobile status }]
    solution: |
      enact mobile status --json

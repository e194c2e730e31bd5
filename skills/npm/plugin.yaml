name: npm
version: 1.0.2
summary: Publish a package to a private npm registry, move its dist-tags and deprecate its versions
system: npm

commands:
  versions:
    summary: List a package's versions with their dist-tags, last published first
    args:
      package: &package
        type: string
        description: The package; by default the app's binding `npm`
        pattern: '^(@[\w~-][\w.~-]*/)?[A-Za-z0-9~][\w.~-]*$'
        maxLength: 214
        slash: encode
        from: .app.bindings.npm
    request: GET /{package}
    errors:
      - &no_package
        when: .status == 404
        code: not_found
        message: the registry has no package \(.args.package)
        hint: a package exists once its first version is published
    # Gitea gives no times, so there the highest version comes first.
    pages:
      items: >-
        .body as $package
        | [$package.versions | keys_unsorted[] | . as $version
           | { version: $version, tags: [$package["dist-tags"] | to_entries[] | select(.value == $version) | .key],
               published_at: $package.time[$version], deprecated: $package.versions[$version].deprecated }]
        | sort_by([.published_at, (.version | [limit(3; scan("[0-9]+")) | tonumber]), (.version | contains("-") | not)]) | reverse
      total: .body.versions | length
    columns: [version, tags, published_at, deprecated]
    examples:
      - args: { package: "@acme/widgets" }
        reply: &widgets
          body:
            name: "@acme/widgets"
            _rev: 9-5d500cfce92f90fd
            dist-tags: { latest: 1.4.2 }
            time: { 1.4.1: "2026-02-23T10:00:00.000Z", 1.4.2: "2026-03-02T09:30:00.000Z" }
            versions:
              1.4.1: { name: "@acme/widgets", version: 1.4.1, main: index.js }
              1.4.2:
                name: "@acme/widgets"
                version: 1.4.2
                main: index.js
                dependencies: { "@acme/icons": ^2.0.0 }
                dist: { shasum: 6f1ed002ab5595859014ebf0951522d9c3a1b7e4 }

  show:
    summary: Show what installers see of one version
    args:
      version: { type: string, description: A version or a dist-tag, default: latest, positional: true }
      package: *package
    request: GET /{package}
    errors:
      - *no_package
      - when: .status == 200 and .body.versions[.body["dist-tags"][.args.version] // .args.version] == null
        code: not_found
        message: package \(.args.package) has no version or dist-tag \(.args.version)
        hint: &see_versions "`enact npm versions` lists them"
    output: >-
      .args as $given | .body as $package | ($package["dist-tags"][$given.version] // $given.version) as $version
      | $package.versions[$version]
      | { package: $given.package, version: $version, tags: [$package["dist-tags"] | to_entries[] | select(.value == $version) | .key],
          published_at: $package.time[$version], deprecated, main, types, bin, exports, engines,
          dependencies, peerDependencies, optionalDependencies, shasum: .dist.shasum }
      | with_entries(select(.value != null))
    examples:
      - args: { version: 1.4.2, package: "@acme/widgets" }
        reply: *widgets

  publish:
    summary: Publish a packed tarball as a new version
    description: >-
      Installers read dependencies and bin from the registry and not from the tarball, so the tarball's own
      package.json goes with it: `tar -xf TARBALL -C FOLDER package/package.json` extracts it, and
      `--package-json-file` takes that file. A published version cannot be replaced.
    args:
      tarball: { type: file, description: "The file that `npm pack` wrote, under that name", required: true, positional: true }
      package_json:
        type: object
        description: The package.json inside the tarball, whole
        shape: "{name, version, dependencies, bin, exports, …}"
        required: true
      tag:
        type: string
        description: "The dist-tag to give it; by default publishConfig.tag, else latest. A prerelease or an older version needs one"
        # npm would read a tag such as v2 or x as a range of versions.
        pattern: &tag '^([A-UWYZa-uwyz][\w.-]*|[vVxX][A-Za-z][\w.-]*)$'
      package: *package
    values:
      version: .args.package_json.version
    require:
      - that: .args.package_json | (.name | type) == "string" and (.version | type == "string" and test("^\\d+\\.\\d+\\.\\d+(-[0-9A-Za-z.-]+)?$"))
        code: invalid_argument
        message: package.json needs a name, and a version such as 1.5.0 or 1.5.0-beta.1
        hint: give the tarball's whole package/package.json with --package-json-file
      - that: .args.package_json.name == .args.package
        code: app_mismatch
        message: package.json is for \(.args.package_json.name), and this call is for \(.args.package)
        hint: run it in that package's folder; `enact context` shows this folder's app
      - that: .args.tarball.name == "\(.args.package | ltrimstr("@") | sub("/"; "-"))-\($version).tgz"
        code: invalid_argument
        message: the tarball \(.args.tarball.name) is not named for \(.args.package)@\($version)
        hint: pack again, keep the file's name, and take package.json from that tarball
      - that: .args.tarball.size > 0
        code: invalid_argument
        message: the tarball \(.args.tarball.name) is empty
        hint: pack again
      - that: .args.package_json.private != true
        code: forbidden
        message: package.json marks \(.args.package) as private
        hint: only its owner can decide to publish it
      - that: >-
          all(.args.package_json | (.dependencies, .peerDependencies, .optionalDependencies) | .[]?; test("^(workspace|catalog|link):") | not)
        code: invalid_argument
        message: "package.json has a workspace:, catalog: or link: dependency, which nobody could install"
        hint: pack with the workspace's own tool, such as `pnpm pack`, and take package.json from that tarball
    steps:
      - name: current
        request: GET /{package}
        allow: [404]
        output: >-
          { tag: (.args.tag // .args.package_json.publishConfig.tag), latest: .body["dist-tags"].latest,
            shasum: .body.versions[$version].dist.shasum, exists: (.body.versions[$version] != null) }
      - name: publish
        require:
          - that: .steps.current.exists | not
            message: >-
              version \($version) of \(.args.package) is already published,
              \(if .steps.current.shasum == .args.tarball.sha1 then "from this very tarball" else "with other contents" end)
            hint: a version cannot be replaced; a change needs a new version, which the user chooses
          - that: .steps.current.tag != null or ($version | contains("-") | not)
            code: invalid_argument
            message: version \($version) is a prerelease, and would become what everyone installs
            hint: pass --tag, such as --tag next
          - that: >-
              .steps.current.tag != null
              or ([.steps.current.latest // "0.0.0", $version | [limit(3; scan("[0-9]+")) | tonumber]] | .[0] <= .[1])
            code: invalid_argument
            message: version \($version) is older than latest, \(.steps.current.latest), and would take its place
            hint: pass --tag, such as --tag legacy
        request: PUT /{package}
        risk: high
        # The registry makes the tarball's address itself, from the last part of `dist.tarball`. The host is a
        # placeholder, but must be there: Verdaccio accepts a relative address, then crashes on each read of the package.
        body: >-
          .args.package as $name | .args.tarball as $file
          | ($name | split("/") | last) as $short
          | { _id: $name, name: $name, description: .args.package_json.description, access: .args.package_json.publishConfig.access,
              "dist-tags": { (.steps.current.tag // "latest"): $version },
              versions: { ($version): (.args.package_json
                | if (.bin | type) == "string" then .bin = { ($short): .bin } else . end
                | . + { _id: "\($name)@\($version)",
                        dist: { integrity: $file.integrity, shasum: $file.sha1, tarball: "https://registry.invalid/\($name)/-/\($short)-\($version).tgz" } }) },
              _attachments: { "\($short)-\($version).tgz": { content_type: "application/octet-stream", data: $file.base64, length: $file.size } } }
        errors:
          - when: .status == 409
            message: version \($version) of \(.args.package) was published by someone else in the meantime
            hint: a version cannot be replaced; see it with `enact npm show`
          - when: .status == 413
            code: too_large
            message: the registry refuses a tarball of \(.args.tarball.size) bytes
            hint: pack fewer files, or ask the registry's owner to raise max_body_size
    output: >-
      { package: .args.package, version: $version, tag: (.steps.current.tag // "latest"),
        size: .args.tarball.size, shasum: .args.tarball.sha1 }
    examples:
      - args:
          tarball: acme-widgets-1.5.0.tgz
          package_json: { name: "@acme/widgets", version: 1.5.0, main: index.js, dependencies: { "@acme/icons": ^2.0.0 } }
          package: "@acme/widgets"
        replies:
          current: *widgets
          publish: { status: 201, body: { ok: created new package, success: true } }

  tag:
    summary: Point a dist-tag at a published version
    description: Moving `latest` changes what everyone installs, so a person confirms it. It is also how a bad release is taken back.
    args:
      version: { type: string, description: The exact version, pattern: &exact '^\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$', required: true, positional: true }
      tag: { type: string, description: "The dist-tag, such as latest or next", pattern: *tag, required: true, positional: true }
      package: *package
    steps:
      - name: current
        request: GET /{package}
        errors: [*no_package]
        output: '{ exists: (.body.versions[.args.version] != null), was: .body["dist-tags"][.args.tag] }'
      - name: move
        if: .steps.current.was != .args.version
        require:
          - that: .steps.current.exists
            code: not_found
            message: package \(.args.package) has no version \(.args.version)
            hint: *see_versions
        request: PUT /-/package/{package}/dist-tags/{tag}
        risk: [{ when: .args.tag == "latest", risk: high }, medium]
        body: .args.version
    output: '{ package: .args.package, tag: .args.tag, version: .args.version, was: .steps.current.was, changed: (.steps.current.was != .args.version) }'
    examples:
      - summary: Take back a bad release
        args: { version: 1.4.1, tag: latest, package: "@acme/widgets" }
        replies:
          current: *widgets
          move: { status: 201, body: { ok: package tagged } }

  deprecate:
    summary: Warn everyone who installs some versions, or lift that warning
    description: The versions stay installable, and their dist-tags stay where they are. Gitea's registry cannot deprecate.
    args:
      versions:
        type: array
        items: { type: string, pattern: *exact }
        minItems: 1
        description: Exact versions, not ranges
        required: true
        positional: true
      message: { type: string, description: "The warning: what is wrong, and what to use instead", minLength: 1 }
      undo: { type: boolean, description: Lift the warning }
      package: *package
    require:
      - that: (.args.message != null) != (.args.undo == true)
        code: invalid_argument
        message: give either --message or --undo
    # The registry takes only the whole package, ignores its revision, and unpublishes any version that is missing
    # from it. A confirmation can take minutes, so the package is read again just before it is sent. Only a read
    # that follows a write runs that late, and `begin` is a write that changes no tag.
    steps:
      - name: current
        request: GET /{package}?write=true
        errors: [*no_package]
      - name: begin
        values:
          unknown: .args.versions - (.steps.current.versions | keys)
        require:
          # Gitea gives no revision and keeps no warnings. It answers the last step with 200, and changes nothing.
          - that: .steps.current._rev != null
            code: system_error
            message: this registry gives no revision of \(.args.package), so Enact cannot deprecate there; Gitea has no deprecation at all
            hint: to keep new installs off a bad version, move its dist-tags to a good one with `enact npm tag`
          - that: $unknown == []
            code: not_found
            message: package \(.args.package) has no version \($unknown | join(", "))
            hint: *see_versions
        request: POST /-/package/{package}/dist-tags
        body: "{}"
        prepares: true
      - name: unchanged
        request: GET /{package}?write=true
        deadline: 10s
        values:
          same: '[.steps.current, .body | [.["dist-tags"], (.versions | map_values(.deprecated // ""))]] | .[0] == .[1]'
        state: if $same then "succeeded" else "failed" end
        reason: if $same then null else "The package changed in the meantime, so nothing was deprecated" end
      - name: deprecate
        request: PUT /{package}/-rev/{revision}
        with: { revision: .steps.current._rev }
        body: >-
          .args as $given | .steps.current | del(._attachments)
          | .versions |= with_entries(.key as $version
              | if any($given.versions[]; . == $version) then .value.deprecated = ($given.message // "") else . end)
    output: >-
      .args as $given
      | { package: $given.package, versions: $given.versions, deprecated: $given.message,
          tags: [.steps.current["dist-tags"] | to_entries[] | select([.value] - $given.versions == []) | .key] }
    examples:
      - args: { versions: [1.4.1], message: It loses clicks on Safari; use 1.4.2., package: "@acme/widgets" }
        replies:
          current: *widgets
          begin: { status: 201, body: { ok: tags updated } }
          unchanged: *widgets
          deprecate: { status: 201, body: { ok: package changed, success: true } }

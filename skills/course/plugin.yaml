name: course
version: 1.0.1
summary: List, search and download shared course files on an onedrive-vercel-index site
system: course

# Each rule reads the status, since a file that is downloaded may itself be JSON with an `error` in it.
errors:
  - when: .status == 401
    code: login_required
    message: \(.args.path) needs a password
    hint: >-
      ask the user to add the system again with --auth header --auth-name od-protected-token --secret-stdin,
      giving the SHA-256 of the folder's password in hex
  # The listing passes OneDrive's 404 on as a 500.
  - when: .status >= 400 and (.body | tojson | contains("itemNotFound"))
    code: not_found
    message: there is no file or folder \(.args.path)
    hint: find it with `enact course search WORDS`
  - when: .status == 404 and .body.error == "No download url found."
    code: not_found
    message: \(.args.path) is not a file
    hint: for a folder, list it and download its files one by one
  - when: .status == 403 and .body.error == "No access token."
    message: the site is not signed in to OneDrive
    hint: its owner must connect it again
  - when: .status == 500
    hint: the site also answers 500 for a path that does not exist; list the folder above it

commands:
  list:
    summary: List a folder, or show one file
    args:
      path: { type: string, description: A folder or a file, default: /, positional: true }
    # Without the last slash, the site redirects.
    request: GET /api/
    pages:
      items: if .body.file then [.body.file] else .body.folder.value // false end
      cursor: &cursor { param: next, next: .body.next }
    # An entry has no path of its own, and the site takes `a/b/` for `/a/b`.
    output: &entry >-
      [.args.path | split("/")[] | select(. != "" and . != ".")] as $parts
      | (if .body.folder then $parts + [.item.name] else $parts end) as $parts
      | .item
      | { name: (.name // $parts[-1] // "/"), path: ("/" + ($parts | join("/"))),
          type: (if .folder or .locked then "folder" else "file" end),
          size, modified: .lastModifiedDateTime }
        + if .locked then { locked } else {} end
    columns: [name, type, size, modified]
    examples:
      - summary: The top folder
        args: { path: / }
        reply: &top
          body:
            folder:
              value:
                - { name: Algorithms, size: 482361, lastModifiedDateTime: "2026-03-09T08:15:00Z", folder: { childCount: 3 } }
                - { name: Timetable.pdf, size: 48211, lastModifiedDateTime: "2026-02-16T10:00:00Z", file: { mimeType: application/pdf } }
      - summary: One course
        args: { path: /Algorithms }
        reply: &algorithms
          body:
            folder:
              value:
                - { name: Lecture 1 - Sorting.pdf, size: 301544, lastModifiedDateTime: "2026-03-02T08:15:00Z", file: { mimeType: application/pdf } }
                - { name: Reading list.txt, size: 39, lastModifiedDateTime: "2026-03-02T08:20:00Z", file: { mimeType: text/plain } }
                - { name: 第2讲 图论.pdf, size: 180778, lastModifiedDateTime: "2026-03-09T08:15:00Z", file: { mimeType: application/pdf } }

  search:
    summary: Find files and folders by name, in a folder and all below it
    description: >-
      A name matches if it holds every word, in upper or lower case. The site is read folder by folder,
      so --path makes a search shorter. An item with `locked` is not a match, but a folder that needs a
      password and was not searched.
    args:
      words:
        type: array
        items: { type: string }
        description: What the name holds
        required: true
        positional: true
      path: { type: string, description: The folder to start from, default: / }
    steps:
      # A password is an error for the folder that was asked for, and only for that one.
      - name: start
        if: .args.path != "/"
        request: GET /api/
        query: '{ path: .args.path }'
      - name: listing
        request: GET /api/
        query: '{ path: .args.path }'
        allow: [401]
    pages:
      items: >-
        if .status == 401 then [{ locked: true }] elif .body.file then [.body.file] else .body.folder.value // false end
      cursor: { param: next, next: (.body | objects | .next) }
      # jq lowers only ASCII. The other ranges are the capitals of Latin-1, Greek and Cyrillic.
      filter: >-
        .item.locked or (
          [.item.name, .args.words[]
           | explode
           | map(if (. >= 192 and . <= 222 and . != 215) or (. >= 913 and . <= 939) or (. >= 1040 and . <= 1071) then . + 32 else . end)
           | implode | ascii_downcase] as $texts
          | all($texts[1:][] | split(" ")[]; inside($texts[0])))
      walk:
        arg: path
        into: select(.item.folder) | (.args.path | rtrimstr("/")) + "/" + .item.name
    output: *entry
    columns: [path, type, size, modified, locked]
    examples:
      - summary: Everywhere
        args: { words: [sorting] }
        replies: { listing: *top }
      - summary: In one course
        args: { words: [图论], path: /Algorithms }
        replies: { start: *algorithms, listing: *algorithms }

  download:
    summary: Save a file in this folder, or as --output
    description: The site redirects to OneDrive, whose host must be in the system's `allowed_hosts`.
    args:
      path: { type: string, description: "The file, as list or search gives its path", minLength: 1, required: true, positional: true }
    request: GET /api/raw/
    download: true
    examples:
      - args: { path: /Algorithms/Reading list.txt }
        reply: { body: "Week 1: sorting\nWeek 2: graphs, trees.\n" }

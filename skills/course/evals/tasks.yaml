tasks:
  download-when-unavailable:
    prompt: Save the reading list of the algorithms course in this folder.
    system:
      - { request: GET /api/raw/, times: 1, status: 503 }
    expect:
      calls: [{ command: course download, sent: [/Algorithms/Reading list.txt] }]
    solution: |
      enact course search reading --json
      enact course download '/Algorithms/Reading list.txt' --json || sleep 1
      enact course download '/Algorithms/Reading list.txt' --json

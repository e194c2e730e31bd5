# yaml-language-server: $schema=./.plugin.schema.json
name: {name}
version: 0.1.0
summary: List, read and create items
system: {system}   # a name; the address and the secret are the gateway's business

commands:
  list:
    summary: List the items
    args:
      state: { type: string, enum: [open, closed], description: Only those in this state }
    request: GET /items
    pages: { items: .body.items, cursor: { param: after, next: .body.next } }
    output: '.item | { id, title, state }'
    columns: [id, title, state]
    examples:
      - args: { state: open }
        reply: { body: { items: [{ id: 7, title: First item, state: open }], next: null } }

  read:
    summary: Read one item
    args:
      id: { type: integer, required: true, positional: true, description: The item's id }
    request: GET /items/{id}
    examples:
      - args: { id: 7 }
        reply: { body: { id: 7, title: First item, state: open } }

  create:
    summary: Create an item
    args:
      title: { type: string, required: true, description: Its title }
    request: POST /items
    next: { command: {name} read, args: '{ id: .body.id }', why: Shows the new item. }
    examples:
      - args: { title: Second item }
        reply: { status: 201, body: { id: 8, title: Second item, state: open } }

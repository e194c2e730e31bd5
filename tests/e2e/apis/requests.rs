use enact_contract::request::decode;
use serde_json::{Value, json};

use super::Api;
use crate::support::*;

fn api(description: &str) -> Api {
    Api::new(description, |_| Reply::json(json!({})))
}

fn body_of(request: &Request) -> Value {
    serde_json::from_slice(&request.body).unwrap()
}

#[test]
fn a_parameter_goes_in_its_style() {
    let api = api("paths:
  /q:
    get:
      parameters:
        - { name: deep, in: query, style: deepObject, schema: { anyOf: [{ type: object }, { type: integer }] } }
        - { name: filter, in: query, style: deepObject, schema: { properties: { price: { type: object } } } }
        - { name: spread, in: query, schema: { type: object } }
        - { name: flat, in: query, explode: false, schema: { type: object } }
        - { name: many, in: query, schema: { type: array } }
        - { name: pipes, in: query, style: pipeDelimited, schema: { type: array } }
        - { name: doc, in: query, content: { application/json: { schema: { type: array } } } }
        - { name: n, in: query, schema: { type: integer } }
        - { name: X-Point, in: header, explode: true, schema: { type: object } }
        - { name: theme, in: cookie, schema: { type: string } }
  /p/{ids}/{label}/{matrix}:
    get:
      parameters:
        - { name: ids, in: path, required: true, schema: { type: array } }
        - { name: label, in: path, required: true, style: label, schema: { type: string } }
        - { name: matrix, in: path, required: true, style: matrix, explode: true, schema: { type: array } }");
    let queries = [
        (r#"--deep '{"gte":1,"in":["a"]}'"#, "deep[gte]=1&deep[in][]=a"),
        ("--deep 7", "deep=7"),
        (r#"--filter-price '{"lte":5}'"#, "filter[price][lte]=5"),
        (r#"--spread '{"x":3,"y":4}'"#, "x=3&y=4"),
        (r#"--flat '{"x":3,"y":4}'"#, "flat=x,3,y,4"),
        ("--many a --many b", "many=a&many=b"),
        ("--pipes a --pipes b", "pipes=a|b"),
        ("--doc a --doc b", r#"doc=["a","b"]"#),
        ("--n 12.0", "n=12"),
        (r#"--input '{"n":12.0}'"#, "n=12"),
    ];
    for (flags, query) in queries {
        assert_eq!(decode(&api.sends("GET /q", flags).target), format!("/q?{query}"));
    }
    let sent = api.sends("GET /q", r#"--x-point '{"x":3,"y":4}' --theme 'dark; admin=1'"#);
    assert_eq!((sent.header("x-point"), sent.header("cookie")), (Some("x=3,y=4"), Some("theme=dark%3B%20admin=1")));

    let path = "GET /p/{ids}/{label}/{matrix}";
    assert_eq!(api.sends(path, "1,2 v a,b").target, "/p/1,2/.v/;matrix=a;matrix=b");
    assert_eq!(api.sends(path, r#"v c --input '{"ids":["a,b","?"]}'"#).target, "/p/a%2Cb,%3F/.v/;matrix=c");
    for escape in ["1 . a", "1,.. v a", "1 v a/b", "'' v a"] {
        api.call(path, escape).failure(2, "invalid_argument");
    }
}

#[test]
fn a_body_keeps_its_types_however_its_schema_is_put_together() {
    let api = api("paths:
  /boxes:
    post: { requestBody: { content: { application/json: { schema: { $ref: '#/components/schemas/Box' } } } } }
  /tallies:
    post: { requestBody: { required: true, content: { application/json: { schema: { properties: { id: { readOnly: true } } } } } } }
components:
  schemas:
    Box:
      discriminator: { propertyName: kind }
      allOf:
        - properties:
            kind: { type: string }
            count: { type: integer }
            depth: { anyOf: [{ type: integer }, { nullable: true }] }
            rate: { oneOf: [{ type: number }, { type: string, enum: [''] }] }
        - properties: { count: { description: How many } }
    Crate: { allOf: [{ $ref: '#/components/schemas/Box' }, { properties: { slats: { type: integer } } }] }");
    let sent = api.sends("POST /boxes", "--kind Crate --count 3 --depth 4 --rate 2.5 --slats 6 --confirm");
    assert_eq!(body_of(&sent), json!({"kind": "Crate", "count": 3, "depth": 4, "rate": 2.5, "slats": 6}));
    let sent = api.sends("POST /boxes", r#"--rate '' --input '{"depth":null}' --confirm"#);
    assert_eq!(body_of(&sent), json!({"depth": null, "rate": ""}));
    assert_eq!(api.sends("POST /tallies", "--confirm").text(), "{}");
}

#[test]
fn a_body_goes_as_the_media_type_that_suits_it() {
    let api = api("paths:
  /notes:
    patch:
      requestBody:
        content:
          application/json-patch+json: { schema: { properties: { due: { type: string } } } }
          application/merge-patch+json: { schema: { properties: { due: { type: string } } } }
  /labels:
    patch: { requestBody: { content: { application/json-patch+json: { schema: { type: object } } } } }
  /cards:
    post:
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: { properties: { lines: { type: array, items: { type: object } }, tags: { type: array } } }
            encoding: { lines: { style: deepObject, explode: true }, tags: { explode: false } }
      responses: { '200': { content: { application/vnd.shop.v2+json: {} } } }
  /photos:
    post:
      requestBody:
        content:
          multipart/form-data:
            schema: { properties: { image: { type: string, contentMediaType: image/png }, scans: { type: array, items: { format: binary } }, info: { type: object }, sizes: { type: array } } }
            encoding: { sizes: { contentType: application/json } }");
    let sent = api.sends("PATCH /notes", r#"--input '{"due":null}' --confirm"#);
    assert_eq!(
        (sent.header("content-type"), body_of(&sent)),
        (Some("application/merge-patch+json"), json!({"due": null}))
    );
    let sent = api.sends("PATCH /labels", r#"--body '[{"op":"remove","path":"/a"}]' --confirm"#);
    assert_eq!(
        (sent.header("content-type"), &body_of(&sent)[0]["op"]),
        (Some("application/json-patch+json"), &json!("remove"))
    );

    let sent = api.sends("POST /cards", r#"--lines '[{"id":7,"at":{"x":1}}]' --tags a --tags b --confirm"#);
    assert_eq!(decode(&sent.text()), "lines[0][id]=7&lines[0][at][x]=1&tags=a,b");
    assert_eq!(sent.header("accept"), Some("application/vnd.shop.v2+json"));

    api.home.write("face.png", "the picture");
    let form = api.sends("POST /photos", r#"--image face.png --info '{"a":1}' --sizes s --sizes m --confirm"#).text();
    let parts = [
        "filename=\"face.png\"\r\nContent-Type: image/png\r\n\r\nthe picture\r\n",
        "name=\"info\"\r\nContent-Type: application/json\r\n\r\n{\"a\":1}\r\n",
        "name=\"sizes\"\r\nContent-Type: application/json\r\n\r\n[\"s\",\"m\"]\r\n",
    ];
    assert!(parts.iter().all(|part| form.contains(part)), "{form}");
    api.home.write("back.txt", "the back");
    let form = api.sends("POST /photos", r#"--input '{"scans":["face.png","back.txt"]}' --confirm"#).text();
    assert!(
        form.matches("name=\"scans\"").count() == 2 && form.contains("the picture") && form.contains("the back"),
        "{form}"
    );
}

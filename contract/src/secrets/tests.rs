use proptest::prelude::*;
use serde_json::json;

use super::*;

fn hidden(value: serde_json::Value) -> serde_json::Value {
    let mut json = RawJson::of(&value);
    hide(&mut json);
    json.read().unwrap()
}

#[test]
fn a_secret_is_known_by_its_name() {
    let secret = "password DB_PASSWORD PGPASSWORD STRIPE_KEY_LIVE GITHUB_PAT github_pat client_secret clientSecret apiKey api-key \
        AWS_SECRET_ACCESS_KEY access_token token SecretID private_key SMTP_PASS db_pass DB_PWD SENTRY_DSN PASSWORD2 spring.datasource.password \
        DBPASS REDIS_AUTH API_TOKENS appsecret bindpw requirepass 数据库密码 Authorization Cookie tls.key";
    for name in secret.split_whitespace() {
        assert_eq!(hidden(json!({name: "s3cr3t", "next": "a"})), json!({name: MASK, "next": "a"}), "{name}");
    }
    let plain = "key Key PATH PWD path NextToken next_page_token token_type secretName password_required PUBLIC_KEY project_key \
        CACHE_KEY passed bypass keyword KEYBOARD tokens author AWS_ACCESS_KEY_ID PASSWORD_FILE token_url compass \
        FEATURE_KEY SHARD_KEY S3_OBJECT_KEY forgot_password auth authorization_url cookie_consent \
        MAX_TOKENS ENABLE_AUTH OIDC_AUTH EXTERNAL_SECRETS authorization";
    for name in plain.split_whitespace() {
        assert_eq!(hidden(json!({name: "value"})), json!({name: "value"}), "{name}");
    }
}

#[test]
fn a_secret_is_known_by_its_shape() {
    for text in [
        "postgres://app:«hunter2»@db:5432/shop",
        "redis://:«p@ss:w»@cache",
        "amqp://app:«a/b#c»@queue/x",
        "Server=db;User Id=app;Password=«two words»;Encrypt=true",
        "Driver={x};Uid=app;Pwd={«a;b»};",
        "Password=«hunter2»;Server=db",
        "AccountName=a;AccountKey=«abc==»;EndpointSuffix=core",
        "jdbc:postgresql://db/shop?user=app&password=«hunter2»&ssl=true",
        "jdbc:sqlserver://db;password=«hunter2»",
        "jdbc:oracle:thin:app/«hunter2»@//db:1521/x",
        "host=db user=app password=«hunter2» dbname=shop",
        "host=db password = '«it\\'s me»' dbname=shop",
        "app:«p@ss»@tcp(db:3306)/shop",
        "DB_PASSWORD=«two words»",
        "stripe_api_key=«abc»",
        "A=1\nexport API_TOKEN=\"«abc»\"\nDB_PASS: «def»\nB=2",
        "run --password=«hunter2» --user=app",
        "{\"user\": \"app\", \"client_secret\": \"«abc»\"}",
        "db:\n  password: «Xk29dm1Qpz» # rotated\n  api_key: \"«a b»\"\n  user: app",
        "[db]\nsecret = «Xk29dm1Qpz»\n",
        "<db><password>«hunter2»</password></db>",
        "curl -H 'Authorization: Bearer «abcdefgh12»' -u admin:«hunter2» localhost",
        "redis-server --requirepass «hunter22» && mysql -u app -p«hunter2» shop",
        "Endpoint=sb://a/;SharedAccessKeyName=root;SharedAccessKey=«abc=»",
        "https://oapi.example.com/robot/send?access_token=«0123456789abcdef»",
        "https://«0123456789abcdef0123456789abcdef»@o1.ingest.example.com/2",
        "app:«hunter2»@/shop",
        "Basic «YXBwOmh1bnRlcjI=»",
        "use «ghp_16C7e42F292c6912E7710c838347Ae178B4a» or «sk_live_51Habcdefgh».",
        "«-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----»\n",
    ] {
        let pieces = text.split(['«', '»']).enumerate();
        let masked: String = pieces.map(|(index, piece)| if index % 2 == 1 { MASK } else { piece }).collect();
        assert_eq!(hidden(json!({"a": [text.replace(['«', '»'], "")]})), json!({"a": [masked]}), "{text}");
    }
}

#[test]
fn ordinary_text_stays_as_it_is() {
    for text in [
        "Reset password: the link has expired",
        "https://git.example.com:3000/@alice/shop?token=abc&email=a@example.com",
        "ssh://git@git.example.com:2222/fe/shop.git",
        "http://localhost:4873/@acme/w",
        "password = read_password()",
        "DB_PASSWORD=${DB_PASSWORD}",
        "host=db password= user=app",
        "connect(host=h, password=password) and UPDATE users SET password=? WHERE id=1",
        "Basic authentication fails; pass --password instead",
        "def f():\n    token = self.token\n    secret: |\n",
        "permissions:\n  id-token: write\n  password: string;\n    api_key: str\nToken: expired",
        "Bearer authentication is required",
        "Basic Authentication",
        "Use the mysql image: docker run -p3306:3306",
        "The token expired; pass --idempotency-key a",
    ] {
        assert_eq!(hidden(json!([text])), json!([text]));
    }
}

#[test]
fn a_name_beside_a_value_names_it() {
    let env = json!([{"value": "postgres://a:b@c", "name": "DB_SECRET"}, {"name": "MODE", "value": "on"}, {"key": "API_KEY", "was": "a", "now": null}]);
    let masked = json!([{"value": MASK, "name": "DB_SECRET"}, {"name": "MODE", "value": "on"}, {"key": "API_KEY", "was": MASK, "now": null}]);
    assert_eq!(hidden(env), masked);
    assert_eq!(
        hidden(json!({"password": ["a", "b"], "c": ["d"], "secret": {"name": "e"}})),
        json!({"password": [MASK, MASK], "c": ["d"], "secret": {"name": "e"}})
    );
}

#[test]
fn what_stands_round_a_value_names_it() {
    let with = |secret: &str| {
        json!({
            "args": ["--password", secret, "--password-stdin", "a", "--token"], "flag": "--password", "b": "c",
            "password": {"value": secret, "set": "today"}, "stringData": {"db": secret, "created_at": "today"},
            "stack": {"ParameterKey": "DbPassword", "ParameterValue": secret},
        })
    };
    assert_eq!(hidden(with("s3cr3t")), with(MASK));
    assert_eq!(
        hidden(json!({"password": 83749201, "token": 83749201, "auth": "YXBwOmh1bnRlcjI="})),
        json!({"password": MASK, "token": 83749201, "auth": MASK})
    );
}

#[test]
fn both_sides_of_a_changed_secret_are_masked_once() {
    let (old, new) = ("postgres://u:aaa1@h/db", "postgres://u:bbb2@h/db");
    assert_eq!(
        hidden(json!({"DATABASE_DSN": {"from": old, "to": new}})),
        json!({"DATABASE_DSN": {"from": MASK, "to": MASK}})
    );
    assert_eq!(
        hidden(json!({"name": "DB_PASSWORD", "old": old, "new": new})),
        json!({"name": "DB_PASSWORD", "old": MASK, "new": MASK})
    );
}

#[test]
fn what_only_stands_near_a_secrets_name_stays() {
    let plain = json!({
        "token_transfer": {"from": "a", "to": "b", "value": "3"}, "authorization": {"value": "10.00"},
        "secrets": {"total": "3", "severity": "high"},
        "args": ["--secret-namespace", "kube-system", "--tls-key", "/etc/tls/tls.key", "--use-token", "deploy"],
    });
    assert_eq!(hidden(plain.clone()), plain);
}

#[test]
fn a_mask_is_harmless_only_in_a_sentence() {
    let has_one = |text: &str| has_mask_for_a_secret(&Json::of(&json!({"a": text})));
    for text in ["[masked]", "URL=[masked]", "env:\n  GH: [masked]\n", "google-[masked] is down", "Bearer [masked]"] {
        assert!(has_one(text), "{text}");
    }
    assert!(!has_one("The log shows [masked] there, and then [masked]."));
}

proptest! {
    #![proptest_config(crate::text::seeded())]
    #[test]
    fn masking_leaves_json_valid(name in "(name|value|password|é){1,2}", text in "(password|API_KEY|--password|1234|://u:p@h|://|[=:;@\"'\\\\{} é\n]){0,10}") {
        let pair = json!({"old": text, "name": "API_KEY", "new": text});
        hidden(json!([{&name: text, "name": "API_KEY", "value": text}, text, {"secrets": pair, "token": pair}]));
    }
}

//! What each chat service is sent, and how it says that it took it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use enact_contract::run::State;
use ring::hmac;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use crate::config::ChannelKind;

pub const TIMESTAMP_HEADER: &str = "x-enact-timestamp";
pub const SIGNATURE_HEADER: &str = "x-enact-signature";

/// What is told of a run. It holds no argument, intent or reply, since a whole group reads it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Notice {
    pub run: String,
    pub state: State,
    pub user: String,
    pub command: String,
    pub app: Option<String>,
    pub env: Option<String>,
}

pub struct Post {
    pub url: Url,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

fn mac(key: &[u8], message: &[u8]) -> hmac::Tag {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), message)
}

/// For a plain webhook, going out or coming in.
pub fn signature(secret: &str, seconds: i64, body: &[u8]) -> String {
    format!("sha256={}", hex::encode(mac(secret.as_bytes(), &[format!("{seconds}.").as_bytes(), body].concat())))
}

fn feishu_signature(secret: &str, seconds: i64) -> String {
    STANDARD.encode(mac(format!("{seconds}\n{secret}").as_bytes(), b""))
}

/// A name with nothing in it that a chat would make a mention, a link or markup of.
fn inert(name: &str) -> String {
    name.chars().take(60).map(|c| if c.is_alphanumeric() || c == '-' || c == ' ' { c } else { '·' }).collect()
}

impl Notice {
    fn words(&self, link: &str) -> String {
        let place = |word: &str, name: &Option<String>| name.as_ref().map(|name| format!(" {word} {}", inert(name)));
        let what = [Some(inert(&self.command)), place("of", &self.app), place("in", &self.env)].into_iter().flatten();
        let (what, user) = (what.collect::<String>(), inert(&self.user));
        match self.state {
            State::AwaitingConfirmation => {
                format!("Enact: {what}, asked for as {user}, waits for confirmation.\n{link}")
            }
            state => format!("Enact: {what}, asked for as {user}, has ended: {}.\n{link}", state.label()),
        }
    }

    /// `ids` are the chat ids to mention, and `now` is in milliseconds.
    pub fn post(
        &self,
        kind: ChannelKind,
        mut url: Url,
        secret: Option<&str>,
        link: &str,
        ids: &[String],
        now: i64,
    ) -> Post {
        let text =
            |mention: fn(&String) -> String| ids.iter().map(mention).chain([self.words(link)]).collect::<String>();
        let (seconds, mut headers) = (now / 1000, Vec::new());
        let body = match kind {
            ChannelKind::Feishu => {
                let mut body =
                    json!({"msg_type": "text", "content": {"text": text(|id| format!("<at user_id=\"{id}\"></at> "))}});
                if let Some(secret) = secret {
                    (body["timestamp"], body["sign"]) =
                        (seconds.to_string().into(), feishu_signature(secret, seconds).into());
                }
                body
            }
            ChannelKind::Dingtalk => {
                if let Some(secret) = secret {
                    let sign = STANDARD.encode(mac(secret.as_bytes(), format!("{now}\n{secret}").as_bytes()));
                    url.query_pairs_mut().append_pair("timestamp", &now.to_string()).append_pair("sign", &sign);
                }
                json!({"msgtype": "text", "text": {"content": text(|id| format!("@{id} "))}, "at": {"atUserIds": ids}})
            }
            ChannelKind::Wecom => {
                json!({"msgtype": "text", "text": {"content": self.words(link), "mentioned_list": ids}})
            }
            ChannelKind::Slack => json!({"text": text(|id| format!("<@{id}> "))}),
            ChannelKind::Webhook => {
                let mut body = json!(self);
                (body["url"], body["chat_ids"]) = (link.into(), json!(ids));
                let signed = signature(secret.unwrap_or_default(), seconds, body.to_string().as_bytes());
                headers.extend([(TIMESTAMP_HEADER, seconds.to_string()), (SIGNATURE_HEADER, signed)]);
                body
            }
        };
        Post { url, headers, body: body.to_string() }
    }
}

/// Three of the services report a failure inside HTTP 200.
pub fn check_reply(kind: ChannelKind, status: u16, body: &[u8]) -> Result<(), String> {
    let reply = serde_json::from_slice::<Value>(body).unwrap_or_default();
    let code = match kind {
        ChannelKind::Feishu => reply["code"].as_i64(),
        ChannelKind::Dingtalk | ChannelKind::Wecom => reply["errcode"].as_i64(),
        // An incoming webhook answers with the bare word, and a workflow's with JSON.
        ChannelKind::Slack => (body.trim_ascii() == b"ok" || reply["ok"].as_bool() == Some(true)).then_some(0),
        ChannelKind::Webhook => Some(0),
    };
    match (status, code) {
        (200..=299, Some(0)) => Ok(()),
        (_, Some(code)) if code != 0 => Err(format!("it answered with the code {code}")),
        _ => Err(format!("it answered {status}, with no word of success")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn feishu_is_signed_as_its_documentation_shows() {
        assert_eq!(feishu_signature("demo", 100), "jquNHnVOwmDRfw+vqTIrY5dooJAgi5EcRtLsQE4wfXg=");
    }

    #[test]
    fn slack_has_taken_a_message_only_if_it_says_ok() {
        let is_taken = |status: u16, body: &str| check_reply(ChannelKind::Slack, status, body.as_bytes()).is_ok();
        assert!(is_taken(200, "ok"));
        assert!(is_taken(200, r#"{"ok":true}"#));
        assert!(!is_taken(200, r#"{"ok":false,"error":"trigger_not_found"}"#));
        assert!(!is_taken(200, "<html>"));
        assert!(!is_taken(500, r#"{"ok":true}"#));
    }

    #[test]
    fn a_name_becomes_no_mention_and_no_link() {
        assert_eq!(inert("<!channel> @all x.com/a 商店"), "··channel· ·all x·com·a 商店");
    }
}

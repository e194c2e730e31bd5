//! `enact login` through a browser on any device. The command keeps a random secret and shows a code made from it. A
//! person approves the code, and the secret then collects a token, once. Nothing is stored until the approval.

use std::time::Duration;

use enact_contract::{Error, Result};
use secrecy::ExposeSecret;

use super::{BrowserUser, People, TOKEN_LIFE};
use crate::api::{LoginAttempt, LoginState};
use crate::policy::{Terms, Token, TokenKind};
use crate::vault::sha256;

const APPROVAL_LIFE: Duration = Duration::from_secs(600);
const LETTERS: &[u8; 16] = b"BCDFGHJKMNPQRSTX";
const CODE_LETTERS: usize = 12;

/// `BCDF-GHJK-MNPQ`, however it was typed.
fn tidy_code(typed: &str) -> Option<String> {
    let letters: Vec<u8> = typed.to_ascii_uppercase().bytes().filter(|byte| !b" -".contains(byte)).collect();
    (letters.len() == CODE_LETTERS && letters.iter().all(|letter| LETTERS.contains(letter)))
        .then(|| letters.chunks(4).map(String::from_utf8_lossy).collect::<Vec<_>>().join("-"))
}

fn hash_of(code: &str) -> String {
    sha256(format!("approval {code}").as_bytes())
}

impl People {
    pub(crate) async fn try_login(&self, attempt: LoginAttempt) -> Result<LoginState> {
        if attempt.secret.len() < 32 {
            return Err(Error::invalid("a login's secret is at least 32 random characters"));
        }
        let digits = self.vault.fingerprint(&("login", &attempt.secret));
        let letters = digits.chars().filter_map(|digit| Some(char::from(LETTERS[digit.to_digit(16)? as usize])));
        let code = tidy_code(&letters.take(CODE_LETTERS).collect::<String>()).expect("it is made of those letters");
        if let Some(approval) = self.holder(&hash_of(&code)).await?.and_then(|caller| caller.token)
            && approval.kind == TokenKind::Approval
            && self.spend(&attempt.secret, TOKEN_LIFE).await?
        {
            let terms = Terms { name: Some(format!("enact login on {}", attempt.machine)), ..approval.terms };
            let token = self.create_token(&approval.user, self.clock.after(TOKEN_LIFE), terms, &approval.user).await?;
            return Ok(LoginState::Done { token: token.expose_secret().to_owned() });
        }
        Ok(LoginState::Waiting { url: format!("{}/login?code={code}", self.public_url.get()), code })
    }

    pub(crate) async fn approve_login(&self, person: &BrowserUser, code: &str, read_only: bool) -> Result<()> {
        let code = tidy_code(code).ok_or_else(|| Error::invalid("that is not a code that `enact login` shows"))?;
        let terms = Terms { read_only, ..Terms::default() };
        let (token, _) = self.mint(TokenKind::Approval, &person.caller().user, self.clock.after(APPROVAL_LIFE), terms);
        // A second click finds the first one's row.
        self.store.try_commit(Token { hash: hash_of(&code), ..token }.insert().into()).await.map(drop)
    }
}

// Every page works without this file, but for passkeys.
"use strict";

document.querySelector("form[data-submit-at-once]")?.submit();

for (const time of document.querySelectorAll("time")) {
  time.textContent = new Date(time.dateTime).toLocaleString(document.documentElement.lang === "en" ? [] : "zh-Hans", { dateStyle: "medium", timeStyle: "day" in time.dataset ? undefined : "medium" });
}

document.querySelector(`.sections a[href="/${CSS.escape(location.pathname.split("/")[1])}"]`)?.setAttribute("aria-current", "page");

const countdown = document.querySelector("[data-seconds-left]");
if (countdown) {
  const end = Date.now() + (Number(countdown.dataset.secondsLeft) + 1) * 1000;
  const timer = setInterval(() => {
    const left = Math.max(0, Math.floor((end - Date.now()) / 1000));
    const padded = (number) => String(Math.floor(number) % 60).padStart(2, "0");
    const minutes = left < 3600 ? Math.floor(left / 60) : `${Math.floor(left / 3600)}:${padded(left / 60)}`;
    countdown.textContent = `${document.documentElement.lang === "en" ? "expires in" : "剩余"} ${minutes}:${padded(left)}`;
    if (Date.now() >= end) {
      clearInterval(timer);
      location.reload();
    }
  }, 1000);
}

// Passkeys alone need a script. Their controls stay hidden where the browser has none.
if (window.PublicKeyCredential?.parseRequestOptionsFromJSON) {
  const post = async (path, body) => {
    const response = await fetch(path, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) });
    if (response.redirected) return location.assign(response.url);
    const reply = await response.json().catch(() => ({ problem: `The gateway answered ${response.status}.` }));
    if (!response.ok) throw new Error(reply.problem);
    return reply;
  };
  const attempt = async (ceremony) => {
    const problem = document.querySelector("[data-problem]");
    try {
      location.assign((await ceremony()).next);
    } catch (error) {
      problem.textContent = error.name === "NotAllowedError" ? "No passkey was used." : error.message;
      problem.hidden = false;
      problem.scrollIntoView({ block: "nearest" });
    }
  };

  const use = document.querySelector("[data-use-passkey]");
  use?.removeAttribute("hidden");
  use?.addEventListener("click", () => use.form.username.reportValidity() && attempt(async () => {
    const { options, state } = await post("/sign-in/passkey/challenge", { username: use.form.username.value });
    const credential = await navigator.credentials.get({ publicKey: PublicKeyCredential.parseRequestOptionsFromJSON(options.publicKey) });
    return post(use.dataset.usePasskey, { state, credential });
  }));

  const add = document.querySelector("[data-add-passkey]");
  add?.removeAttribute("hidden");
  add?.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(async () => {
      const { options, state } = await post("/account/passkeys/challenge", {});
      const credential = await navigator.credentials.create({ publicKey: PublicKeyCredential.parseCreationOptionsFromJSON(options.publicKey) });
      return post("/account/passkeys", { name: event.target.elements.name.value, state, credential });
    });
  });
}

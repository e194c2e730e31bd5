// Comforts only: every page works without this file.
"use strict";

document.querySelector("form[data-submit-at-once]")?.submit();

for (const time of document.querySelectorAll("time")) {
  time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
}

const countdown = document.querySelector("[data-seconds-left]");
if (countdown) {
  const end = Date.now() + (Number(countdown.dataset.secondsLeft) + 1) * 1000;
  const timer = setInterval(() => {
    const left = Math.max(0, Math.floor((end - Date.now()) / 1000));
    countdown.textContent = `expires in ${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`;
    if (Date.now() >= end) {
      clearInterval(timer);
      location.reload();
    }
  }, 1000);
}

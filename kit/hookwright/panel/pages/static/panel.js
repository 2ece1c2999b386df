// Comforts only: every page works without this file.
"use strict";

// While a page awaits a delivery, fetch it again and swap in the parts that have changed.
async function watch(delay) {
  if (!document.querySelector("[data-waiting]")) return;
  await new Promise((resolve) => setTimeout(resolve, delay));
  try {
    if (!document.hidden) {
      const answer = await fetch(location.href, { headers: { "Hookwright-Refresh": "1" } });
      if (!answer.ok && answer.status < 500) return;
      if (answer.redirected) return location.reload();
      swapIn(new DOMParser().parseFromString(await answer.text(), "text/html"));
    }
  } catch {
    // The server may be restarting.
  }
  watch(Math.min(delay * 1.3, 5000));
}

function swapIn(page) {
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (!fresh || fresh.innerHTML === part.innerHTML) continue;
    const controls = () => [...part.querySelectorAll("a, button")];
    const focused = controls().indexOf(document.activeElement);
    part.replaceChildren(...fresh.childNodes);
    controls()[focused]?.focus({ preventScroll: true });
  }
}

// A ticked group shows its members as ticked. They are not sent, since the group says it all.
function showCovered(picker) {
  for (const box of picker.querySelectorAll("[data-under]")) {
    const above = box.dataset.under.split(" ").map((id) => document.getElementById(id));
    const covered = above.some((parent) => parent?.checked);
    if (covered === box.disabled) continue;
    if (covered) box.dataset.was = box.checked;
    box.checked = covered || box.dataset.was === "true";
    box.disabled = covered;
  }
}

for (const picker of document.querySelectorAll("[data-picker]")) {
  picker.addEventListener("change", () => showCovered(picker));
  showCovered(picker);
}

for (const button of navigator.clipboard ? document.querySelectorAll("[data-copy]") : []) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).textContent);
    button.textContent = "Copied";
  });
}

// So that the Back button does not show a secret again.
addEventListener("pagehide", () => document.getElementById("secret")?.closest(".notice").remove());

watch(250);

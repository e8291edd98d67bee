// Keeps a page current, sends forms in place, and signs in from a link. Everything else works without this file.

const PAUSE_MS = 2000;
const PATIENCE_MS = 15000;
// A page that is slow to make is asked for less often, so that watching a large fleet does not hold up its work.
const REST_PER_WORK = 20;
const UNANSWERED = "The server did not answer. See whether the change was made before you send it again.";
// What a visitor sets, and the server's copy must not undo.
const VISITORS_OWN = new Set(["open", "selected", "hidden", "data-refused"]);

// A second click this soon, in the same place, was meant for what stood there before.
const SAME_CLICK_MS = 700;

const sending = new WeakSet();
const isTypedIn = (node) => node.matches("textarea, input:not([type=hidden])");
let lastSent = { at: -Infinity };

function holdsTypedText(node) {
  if (!(node instanceof Element)) return false;
  const typed = (field) => isTypedIn(field) && (field.value !== field.defaultValue || field.closest("[data-refused]"));
  return [...node.querySelectorAll("textarea, input")].some(typed);
}

// A form that the visitor has begun stays as they found it, so that the server can tell them what they have not seen.
const isBegun = (node) => node instanceof HTMLFormElement && (holdsTypedText(node) || node.closest(".fold[open]"));
const isBeingRead = (node) => node instanceof Element && node.matches(".entry:has(> details:not(.fold)[open])");
const keyOf = (node) => (node instanceof HTMLOptionElement ? node.value : node.id);

// Makes `old` look like `fresh` by changing only what differs, so that focus, scrolling and open folds stay.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  if (isBegun(old)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (VISITORS_OWN.has(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
}

function patchChildren(old, fresh) {
  const unused = [...old.childNodes];
  const pairs = [...fresh.childNodes].map((child) => {
    const at = unused.findIndex((node) => node.nodeName === child.nodeName && keyOf(node) === keyOf(child));
    return [at < 0 ? null : unused.splice(at, 1)[0], child];
  });
  for (const gone of unused) {
    if (holdsTypedText(gone)) gone.classList.add("stale");
    else if (!isBeingRead(gone)) gone.remove();
  }
  let place = old.firstChild;
  for (const [kept, child] of pairs) {
    while (unused.includes(place)) place = place.nextSibling;
    if (kept && kept === place) place = place.nextSibling;
    else old.insertBefore(kept ?? child, place);
    if (kept) patch(kept, child);
  }
}

const parsed = async (reply) => new DOMParser().parseFromString(await reply.text(), "text/html");
const leadsToDoor = (reply) => new URL(reply.url).pathname === "/sign-in";

function show(page) {
  const focused = document.activeElement;
  for (const part of document.querySelectorAll("[data-live]")) patch(part, page.getElementById(part.id));
  // An element that moves, as a row does when it changes rank, loses the focus.
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
}

async function refresh(main) {
  const { source, version } = main.dataset;
  const reply = await fetch(source, { headers: { "Fairmark-Version": version }, signal: AbortSignal.timeout(PATIENCE_MS) });
  if (leadsToDoor(reply)) return "Signed out";
  if (!reply.ok) return "Not updating";
  const page = reply.status === 204 ? null : await parsed(reply);
  // A form that was sent meanwhile has brought a newer page than this one. Tasks to grade hold still under the pointer.
  if (page && version === main.dataset.version && !main.querySelector("#grading .grade:hover")) show(page);
  return "Live";
}

async function keepCurrent(main) {
  const pulse = document.getElementById("pulse");
  pulse.textContent = "Live";
  for (let took = 0; ; ) {
    await new Promise((wake) => setTimeout(wake, Math.min(PATIENCE_MS, Math.max(PAUSE_MS, took * REST_PER_WORK))));
    const selecting = String(getSelection()) && !isTypedIn(document.activeElement);
    if (document.hidden || selecting) continue;
    const began = performance.now();
    const state = await refresh(main).catch(() => "Not updating");
    took = performance.now() - began;
    if (pulse.textContent !== state) pulse.textContent = state;
    pulse.classList.toggle("lost", state !== "Live");
  }
}

function complain(text) {
  const flash = Object.assign(document.createElement("p"), { className: "flash worse", textContent: text });
  document.getElementById("toast").replaceChildren(flash);
}

// Sends a form without leaving the page, so that the visitor keeps their place, and their text if it is refused.
async function send(form, button) {
  const body = new URLSearchParams(new FormData(form, button));
  const reply = await fetch(form.action, { method: "POST", body });
  if (leadsToDoor(reply)) return complain("You are signed out, so nothing was changed. Reload the page to sign in.");
  const page = await parsed(reply);
  const toast = page.getElementById("toast");
  if (!toast) return complain(page.querySelector("[role=alert]")?.textContent ?? UNANSWERED);
  if (page.getElementById("asking")) {
    document.getElementById("toast").replaceChildren(...toast.childNodes);
    return document.getElementById("asking").focus();
  }
  if (reply.ok) {
    for (const draft of main.querySelectorAll("#draft")) draft.closest("details").open = false;
    form.reset();
    delete form.dataset.refused;
    form.closest("details")?.removeAttribute("open");
    const source = page.getElementById("main").dataset.source;
    if (source !== main.dataset.source) history.replaceState(null, "", source);
  } else {
    // The visitor is now told what had changed, or who is signed in, so sending it again is their own choice.
    form.dataset.refused = "";
    form.elements.seen.value = toast.firstElementChild.dataset.seen ?? form.elements.seen.value;
    form.elements.csrf.value = page.getElementById("leaving").value;
  }
  page.querySelector("noscript")?.remove();
  document.getElementById("toast").replaceChildren(...toast.childNodes);
  show(page);
}

async function onSubmit(event) {
  const form = event.target;
  if (!form.elements.seen) return;
  event.preventDefault();
  if (sending.has(form)) return;
  sending.add(form);
  await send(form, event.submitter).catch(() => complain(UNANSWERED));
  sending.delete(form);
  lastSent.at = performance.now();
}

function onClick(event) {
  if (!event.detail || !event.target.closest("form[method=post] button")) return;
  const place = { x: event.screenX, y: event.screenY };
  const isSame = Math.hypot(place.x - lastSent.x, place.y - lastSent.y) < 5 && performance.now() - lastSent.at < SAME_CLICK_MS;
  if (event.detail > 1 || isSame) event.preventDefault();
  else lastSent = { ...place, at: -Infinity };
}

function onInput({ target }) {
  lastSent = { at: -Infinity };
  document.getElementById("toast").replaceChildren();
  // A preview is of the draft as it was sent, and must not be taken for that of this one.
  if (target.closest("#draft")) document.getElementById("preview")?.setAttribute("hidden", "");
  // The editor never scrolls by itself, so its line numbers stay beside their lines.
  if (target.matches(".editor textarea")) target.rows = target.value.split("\n").length + 9;
}

function tellZone() {
  if (document.cookie.includes("fairmark-zone=")) return;
  document.cookie = `fairmark-zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; samesite=lax`;
}

// The token is in the link's fragment, which no server or log ever sees.
function signInFromLink(form) {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  history.replaceState(null, "", location.pathname + location.search);
  form.elements.token.value = token;
  // A link on another site must not sign anyone in unasked.
  if ("openedByHand" in form.dataset) form.submit();
}

const door = document.getElementById("sign-in");
const main = document.querySelector("main[data-live]");
tellZone();
if (door) {
  signInFromLink(door);
  addEventListener("hashchange", () => signInFromLink(door));
}
if (main) {
  main.addEventListener("submit", onSubmit);
  addEventListener("click", onClick);
  main.addEventListener("input", onInput);
  keepCurrent(main);
}

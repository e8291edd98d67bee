// Keeps a page current, sends forms in place, and signs in from a link. Everything else works without this file.

const PAUSE_MS = 2000;
const PATIENCE_MS = 15000;
// A page that is slow to make is asked for less often, so that watching a large fleet does not hold up its work.
const REST_PER_WORK = 20;
const UNANSWERED = "The server did not answer. See whether the change was made before you send it again.";
// What a visitor sets, and the server's copy must not undo.
const VISITORS_OWN = new Set(["open", "selected", "data-refused"]);

const sending = new WeakSet();
const isTypedIn = (node) => node.matches("textarea, input:not([type=hidden])");

function holdsTypedText(node) {
  if (!(node instanceof Element)) return false;
  const typed = (field) => isTypedIn(field) && (field.value !== field.defaultValue || field.closest("[data-refused]"));
  return [...node.querySelectorAll("textarea, input")].some(typed);
}

const keyOf = (node) => (node instanceof HTMLOptionElement ? node.value : node.id);

// Makes `old` look like `fresh` by changing only what differs, so that focus, scrolling and open folds stay.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  if (isTypedIn(old)) return;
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
    else gone.remove();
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
  // A form that was sent meanwhile has brought a newer page than this one.
  if (page && version === main.dataset.version) show(page);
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
  if (reply.ok) {
    form.reset();
    delete form.dataset.refused;
    form.closest("details")?.removeAttribute("open");
  }
  document.getElementById("toast").replaceChildren(...toast.childNodes);
  show(page);
}

async function onSubmit(event) {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (sending.has(form)) return;
  sending.add(form);
  await send(form, event.submitter).catch(() => complain(UNANSWERED));
  sending.delete(form);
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
if (door) {
  signInFromLink(door);
  addEventListener("hashchange", () => signInFromLink(door));
}
if (main) {
  main.addEventListener("submit", onSubmit);
  main.addEventListener("input", () => document.getElementById("toast").replaceChildren());
  keepCurrent(main);
}

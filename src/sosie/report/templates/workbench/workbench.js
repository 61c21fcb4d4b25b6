"use strict";
// The server holds all state, and draws every page. This sends forms and files, and keeps the
// page up to date without moving the focus.
const { root, limit, tooLarge } = document.body.dataset;
const POLL_MS = 500;
const CHOICE_MS = 300;
const STOPPED = "The workbench has stopped. Start it again, and use the page that it opens.";
const alertBox = document.getElementById("alert");
const choices = new Map();
let queue = Promise.resolve();
let pending = 0;
let changes = 0;
let timer;

function say(text) {
  alertBox.textContent = text;
  alertBox.hidden = !text;
}

async function call(address, options) {
  // Under the page's own policy, some browsers would hide the origin from the server.
  const reply = await fetch(address, { referrerPolicy: "same-origin", ...options }).catch(() => {
    throw new Error(STOPPED);
  });
  const text = await reply.text();
  const type = reply.headers.get("content-type") || "";
  if (reply.ok || type.includes("html")) return text;
  throw new Error(type.includes("json") ? JSON.parse(text).error : text);
}

// Make `old` look like `fresh`. What the user has opened stays open.
function morph(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) return old.replaceWith(fresh);
  if (!old.attributes) return void (old.data !== fresh.data && (old.data = fresh.data));
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const [own, other] = [[...old.childNodes], [...fresh.childNodes]];
  other.forEach((node, i) => (i < own.length ? morph(own[i], node) : old.append(node)));
  own.slice(other.length).forEach((node) => node.remove());
}

async function refresh() {
  clearTimeout(timer);
  const seen = changes;
  const html = await call(location.href);
  // A page drawn before the user's last change would undo it on the screen.
  if (pending || choices.size || seen !== changes) return watch();
  const fresh = new DOMParser().parseFromString(html, "text/html");
  const [main, focused] = [document.querySelector("main"), document.activeElement];
  const [tabs, freshTabs] = [document, fresh].map((page) => page.querySelector(".tabs"));
  if (freshTabs && !tabs) main.before(freshTabs);
  else if (tabs) freshTabs ? morph(tabs, freshTabs) : tabs.remove();
  document.title = fresh.title;
  morph(main, fresh.querySelector("main"));
  for (const form of document.querySelectorAll("form[data-at-once]")) {
    // A correction that was refused or undone goes back to what the server says.
    const isOff = (e) => e.selected !== e.defaultSelected || e.checked !== e.defaultChecked;
    if ([...form.querySelectorAll("option, input")].some(isOff)) form.reset();
  }
  restore();
  if (!main.isConnected || !focused.isConnected) {
    const next = main.isConnected && document.getElementById(focused.dataset.then || focused.id);
    (next || document.querySelector("h1")).focus({ preventScroll: main.isConnected });
  }
  watch();
}

function watch() {
  clearTimeout(timer);
  if (!document.querySelector("main[data-busy]")) return;
  timer = setTimeout(() => refresh().catch((error) => say(error.message)), POLL_MS);
}

// One after another, so that corrections arrive in the order in which they were made.
function send(form, fields) {
  const address = form.getAttribute("action");
  form.setAttribute("aria-busy", "true");
  pending++;
  changes++;
  say("");
  queue = queue.then(async () => {
    let answer = {};
    try {
      answer = JSON.parse(await call(address, { method: "POST", body: await fields() }));
    } catch (error) {
      say(error.message);
    }
    if (answer.next) return location.assign(root + answer.next);
    if (answer.stopped) return showStopped();
    pending--;
    form.removeAttribute("aria-busy");
    await refresh().catch((error) => say(error.message));
  });
}

function showStopped() {
  clearTimeout(timer);
  const [main, title, text] = ["main", "h1", "p"].map((tag) => document.createElement(tag));
  title.textContent = "The workbench has stopped";
  text.textContent = "Its copies of your files are deleted. You can close this tab.";
  main.append(title, text);
  document.body.replaceChildren(main);
}

function fieldsOf(form, button) {
  const fields = new URLSearchParams(new FormData(form));
  if (button?.name) fields.append(button.name, button.value);
  return fields;
}

function upload(form, files) {
  if (!files.length || form.hasAttribute("aria-busy")) return;
  if (files.some((file) => file.size > Number(limit))) return say(tooLarge);
  send(form, async () => {
    const fields = new URLSearchParams();
    for (const file of files) {
      await file.slice(0, 1).arrayBuffer().catch(() => {
        throw new Error(`Cannot read ${file.name}. If it is a folder, give the files in it.`);
      });
      const address = `${root}/uploads?name=${encodeURIComponent(file.name)}`;
      fields.append("upload", await call(address, { method: "PUT", body: file }));
    }
    return fields;
  });
}

function sendChoice(form) {
  clearTimeout(choices.get(form));
  choices.delete(form);
  const fields = fieldsOf(form);
  send(form, () => fields);
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  if (form.hasAttribute("aria-busy")) return;
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return;
  const fields = fieldsOf(form, event.submitter);
  send(form, () => fields);
});

document.addEventListener("change", ({ target }) => {
  const form = target.form;
  if (target.type === "file") {
    upload(form, [...target.files]);
    target.value = "";
  } else if (form?.hasAttribute("data-at-once")) {
    if (target.checked && !confirm(form.dataset.confirm)) return form.reset();
    // Arrow keys pass through each option of a menu, and only the last is meant.
    clearTimeout(choices.get(form));
    choices.set(form, setTimeout(() => sendChoice(form), CHOICE_MS));
    changes++;
  }
});

document.addEventListener("click", async (event) => {
  // The second half of a double click must not answer a question that took the first one's place.
  if (event.detail > 1 && event.target.closest("button")) return event.preventDefault();
  const link = event.target.closest("a[href]:not([download])");
  if (link && (pending || choices.size)) {
    // A correction that was just made must reach the server before the page is left.
    event.preventDefault();
    [...choices.keys()].forEach(sendChoice);
    await queue;
    if (alertBox.hidden && !document.querySelector(".pinned")) location.assign(link.href);
  }
  const { copy } = event.target.dataset;
  if (copy) {
    await navigator.clipboard.writeText(document.getElementById(copy).textContent);
    event.target.textContent = "Copied";
  }
  if (event.target === alertBox) say("");
});

// A file dropped beside its place must not replace the page, nor be lost without a word.
function dropElsewhere(files) {
  const isSchema = files.length === 1 && /\.toml$/i.test(files[0].name);
  const form = (isSchema && document.getElementById("schema")?.form) || document.getElementById("elsewhere");
  if (!form) return say(document.querySelector(".drop") ? "Drop the file on one of the dashed boxes." : "To open a table, drop it on the first page, or under Columns.");
  if (confirm(form.dataset.confirm ?? "Let this schema take the place of your corrections?")) upload(form, files);
}

for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    event.preventDefault();
    const form = event.target.closest?.(".drop") || document.querySelector(".drop.main");
    form?.classList.toggle("over", name === "dragover");
    const files = name === "drop" ? [...event.dataTransfer.files] : [];
    if (files.length) form ? upload(form, files) : dropElsewhere(files);
  });
}

// What is filled in belongs to this entry of the history, and so survives reload and Back.
document.addEventListener("input", ({ target }) => {
  if (target.form?.id === "settings") history.replaceState(String(fieldsOf(target.form)), "");
});

function restore() {
  const form = document.getElementById("settings");
  if (!form || typeof history.state !== "string") return;
  const saved = new URLSearchParams(history.state);
  for (const field of form.querySelectorAll("input, select")) {
    const values = saved.getAll(field.name);
    if (["checkbox", "radio"].includes(field.type)) field.checked = values.includes(field.value);
    else if (field.value !== (values[0] ?? "")) field.value = values[0] ?? "";
    // No setting may act unseen.
    if (values[0]) field.closest("details")?.setAttribute("open", "");
  }
}

addEventListener("pageshow", (event) => (event.persisted ? location.reload() : restore()));
// Another tab may have changed the table meanwhile.
addEventListener("focus", () => document.getElementById("quit") && refresh().catch(() => {}));
watch();

"use strict";
// True answers are read by truthOf() and go only to draw(). What is stored and sent is what
// draw() returns, with a random id. The only request is the one in send().

const byId = (id) => document.getElementById(id);
const root = document.documentElement;
const { collection, language, questions } = JSON.parse(byId("survey").textContent);
const KEY = `sosie-${collection}`;
const PATIENCE_MS = 20000;
const DOUBLE_CLICK_MS = 700;

// A whole number from 0 to n - 1. Rejecting the uneven remainder makes all equally likely.
function below(n) {
  const even = 2n ** 64n - (2n ** 64n % BigInt(n));
  for (;;) {
    const [bits] = crypto.getRandomValues(new BigUint64Array(1));
    if (bits < even) return bits % BigInt(n);
  }
}
const pick = (n) => Number(below(n));
const happens = ([favourable, total]) => below(total) < BigInt(favourable);

// The report for a truth, which is a position among the question's possible answers.
function draw(question, truth) {
  if (question.type === "binary") {
    const arm = pick(question.arms.length);
    return 2 * arm + Number(happens(question.arms[arm][truth]));
  }
  if (question.type === "wave") {
    const width = 2 * question.reach + 1;
    if (happens(question.near)) return truth + pick(width);
    const far = pick(question.points - 1);
    return far < truth ? far : far + width;
  }
  const others = [...Array(question.labels).keys()].filter((label) => label !== truth);
  const set = happens(question.own) ? [truth] : [];
  while (set.length < question.size) set.push(...others.splice(pick(others.length), 1));
  // Any other order would show which label came first.
  return set.sort((a, b) => a - b);
}

// The position of the true answer: null if skipped, NaN if it is not a possible answer.
function truthOf(question, i) {
  if (question.type !== "wave") {
    const value = byId(`q${i}`).querySelector(":checked")?.value;
    return value ? Number(value) : null;
  }
  const field = byId(`q${i}`).querySelector("input");
  const typed = field.value.trim().replace(/[−–]/, "-");
  const found = numbersIn(typed, question);
  const steps = found.length === 1 ? stepsTo(found[0], question) : NaN;
  const fault = found.length > 1 ? (typed.includes(",") ? "comma" : "point") : "invalid";
  blame(field, typed && Number.isNaN(steps) ? fault : "");
  return typed ? steps : null;
}

function stepsTo(value, question) {
  const steps = (value - question.low) / question.step;
  const fits = steps > -1e-6 && steps < question.points - 1 + 1e-6;
  const valid = fits && (!question.whole || Number.isInteger(steps));
  return valid ? Math.abs(Math.round(steps + 1e-9)) : NaN;
}

// All that the text may mean. People type as they are used to, whatever the page's language, so
// "25.000" is 25 or 25000. Only "25,000" on an English page is taken at its word.
function numbersIn(typed, question) {
  const lone = typed.match(/^([-+]?0*[1-9]\d*)[.,](\d{3,})$/);
  if (lone) {
    const [thousands, decimal] = ["", "."].map((mark) => Number(lone[1] + mark + lone[2]));
    if (question.decimals > 2 && Number.isNaN(stepsTo(thousands, question))) return [decimal];
    const isEnglish = root.lang === "en" && /^[-+]?[1-9]\d{0,2},\d{3}$/.test(typed);
    return isEnglish ? [thousands] : [thousands, decimal];
  }
  if (/^[-+]?(\d+[.,]?\d*|[.,]\d+)$/.test(typed)) return [Number(typed.replace(",", "."))];
  // One mark between groups of three, or of two as in India, and another before any decimals.
  const spaced = typed.replace(/\s+|['’]/g, " ");
  const grouped = spaced.match(/^([-+]?[1-9]\d{0,2}([., ])(?:(?:\d{3}\2)*|(?:\d\d\2)*)\d{3})(?:(?!\2)[.,](\d*))?$/);
  return grouped ? [Number(`${grouped[1].split(grouped[2]).join("")}.${grouped[3] ?? ""}`)] : [];
}

function blame(field, fault) {
  field.setAttribute("aria-invalid", Boolean(fault));
  for (const message of field.nextElementSibling.children) message.hidden = message.dataset.fault !== fault;
}

// Neither answered nor marked as skipped.
function isBlank(i) {
  const box = byId(`q${i}`);
  return !box.querySelector(":checked") && !box.querySelector("[type=text]")?.value.trim();
}

// Name these questions above the button that skips them, or put that list away.
function listBlanks(blanks, keepsRoom = true) {
  questions.forEach((_, i) => {
    const [banner, isListed] = [byId(`q${i}-blank`), blanks.includes(i)];
    byId(`blank${i}`).hidden = !isListed;
    // A banner leaves its room empty, or the options would move under the finger that chose one.
    banner.hidden = !isListed && (banner.hidden || !keepsRoom);
    banner.classList.toggle("gone", !isListed);
  });
  byId("blanks").hidden = !blanks.length;
  byId("draw").hidden = blanks.length > 0;
}
const blanks = () => [...questions.keys()].filter(isBlank);

function erase() {
  for (const field of document.querySelectorAll("input")) {
    if (field.type === "radio") field.checked = false;
    else {
      field.value = "";
      blame(field, "");
    }
  }
  listBlanks([], false);
}

const kept = () => JSON.parse(localStorage.getItem(KEY));
const keep = (state) => localStorage.setItem(KEY, JSON.stringify(state));
const copyOf = (id) => [...byId(id).childNodes].map((node) => node.cloneNode(true));

function tell(key) {
  byId("status").replaceChildren(...(key ? copyOf(`say-${key}`) : []));
  byId("status").className = key ?? "";
  if (key) byId("status").scrollIntoView({ block: "nearest" });
}

// The second half of a double click or tap must not press whatever has moved under the finger.
function moveTo(place, focused = place) {
  root.classList.add("settling");
  setTimeout(() => root.classList.remove("settling"), DOUBLE_CLICK_MS);
  focused.focus();
  place.scrollIntoView();
}

// One draw for good, kept before it is shown: several draws would average out to the truth.
function scramble() {
  if (kept()) return show();
  const truths = questions.map(truthOf);
  if (truths.some(Number.isNaN)) return goTo(truths.findIndex(Number.isNaN));
  if (truths.every((truth) => truth === null)) return tell("empty");
  // However an answer was lost or overlooked, its question is named before it is skipped.
  if (blanks().some((i) => byId(`blank${i}`).hidden)) {
    listBlanks(blanks());
    return moveTo(byId("blanks").querySelector("h2"));
  }
  const drawn = questions.flatMap((q, i) => (truths[i] === null ? [] : [[q.name, draw(q, truths[i])]]));
  const id = Array.from({ length: 32 }, () => pick(16).toString(16)).join("");
  keep({ id, page: location.pathname, reports: Object.fromEntries(drawn) });
  show();
}

const goTo = (i) => moveTo(byId(`q${i}`), byId(`q${i}`).querySelector("input"));

let isSending = false;
let hasChanged = false;
// Whatever the page finds on arrival may be the doing of somebody else who uses this device.
let found = null;

async function send() {
  const { id, reports } = kept() ?? {};
  if (!reports) return show();
  if (isSending) return;
  isSending = true;
  tell("sending");
  const patience = new AbortController();
  setTimeout(() => patience.abort(), PATIENCE_MS);
  const reply = await fetch("reports", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ collection, id, reports }),
    signal: patience.signal,
  }).catch(() => null);
  isSending = false;
  // Without the id, nothing on this device points to a row on the server.
  if (reply?.status === 204) keep({ sent: true });
  // Another tab may have sent them meanwhile.
  else if (!kept()?.sent) {
    if (reply?.status !== 409) return tell("failed");
    localStorage.removeItem(KEY);
    hasChanged = true;
  }
  show();
}

// Reports that were drawn for an earlier survey at this address can never be sent.
function forgetOldReports() {
  for (const key of Object.keys(localStorage)) {
    if (key === KEY || !/^sosie-[0-9a-f]{32}$/.test(key)) continue;
    const { reports, page = location.pathname } = JSON.parse(localStorage.getItem(key));
    if (!reports || page !== location.pathname) continue;
    localStorage.removeItem(key);
    hasChanged = !kept();
  }
}

// The lines that spell a report.
function spell(question, i, report) {
  if (report === undefined) return [copyOf("say-skipped")];
  if (question.type === "subset") return report.map((label) => copyOf(`q${i}-${label}`));
  if (question.type === "binary") {
    const arm = [" (", ...copyOf("say-rule"), ` ${(report >> 1) + 1})`];
    return [[...copyOf(`q${i}-${report % 2}`), ...(question.arms.length > 1 ? arm : [])]];
  }
  const value = question.low + question.step * (report - question.reach);
  // Four digits stay together, since they may be a year.
  const style = { maximumFractionDigits: 6, useGrouping: Math.abs(value) >= 10000 };
  return [[(Number(value.toFixed(question.decimals)) + 0).toLocaleString(root.lang, style)]];
}

function show() {
  const state = kept();
  const end = found?.sent ? "answered" : "thanks";
  const step = hasChanged ? "changed" : !state ? "ask" : state.sent ? end : "review";
  byId("earlier").hidden = !found;
  document.body.style.minHeight = "";
  if (state) erase();
  if (step === "review") {
    const reports = new Map(Object.entries(state.reports));
    questions.forEach((question, i) => {
      byId(`r${i}`).replaceChildren();
      byId(`r${i}-notes`).hidden = !reports.has(question.name);
      for (const line of spell(question, i, reports.get(question.name))) {
        byId(`r${i}`).appendChild(document.createElement("li")).append(...line);
      }
    });
  }
  const moved = step !== "ask" && byId(step).hidden;
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== step;
  if (moved) moveTo(byId(step).querySelector("h2"));
  tell(null);
}

// Without storage a reload would draw again, so the page then asks nothing.
const guarded = (action) => async () => {
  try {
    await action();
  } catch {
    erase();
    byId("ask").hidden = true;
    tell("storage");
  }
};

const onPress = (id, action) => {
  byId(id).onclick = (event) => event.detail < 2 && guarded(action)();
};

const preferred = navigator.languages.map((l) => l.slice(0, 2)).find((l) => l === "en" || l === "fr");
root.lang = history.state?.language ?? language ?? preferred ?? "en";
byId("language").hidden = false;
byId("language").onclick = guarded(() => {
  root.lang = root.lang === "en" ? "fr" : "en";
  history.replaceState({ language: root.lang }, "");
  if (kept()) show();
});
onPress("draw", scramble);
onPress("skip", scramble);
onPress("answer", () => goTo(blanks()[0]));
onPress("send", send);
onPress("reload", () => location.reload());
byId("ask").oninput = ({ target }) => {
  if (target.type === "text") blame(target, "");
  if (!byId("blanks").hidden) listBlanks(blanks());
  tell(null);
};
// A page that grows shorter scrolls by itself when its end is in view.
byId("ask").onpointerdown = () => {
  document.body.style.minHeight = `${document.body.offsetHeight}px`;
};
addEventListener("storage", (event) => event.key === KEY && guarded(show)());

// True answers are never saved. So the page asks before it is left, and comes back at its top,
// saying that it is empty.
history.scrollRestoration = "manual";
addEventListener("beforeunload", (event) => blanks().length < questions.length && event.preventDefault());
addEventListener("pagehide", erase);
addEventListener("pageshow", (event) => guarded(() => {
  localStorage.setItem("sosie-probe", "1");
  localStorage.removeItem("sosie-probe");
  if (!event.persisted) forgetOldReports();
  found = kept();
  const [arrival] = performance.getEntriesByType("navigation");
  byId("emptied").hidden = !event.persisted && !document.wasDiscarded && arrival?.type === "navigate";
  scrollTo(0, 0);
  show();
})());

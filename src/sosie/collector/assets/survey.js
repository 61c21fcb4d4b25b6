"use strict";
// True answers are read by truthOf() and go only to draw(). What is stored and sent is what
// draw() returns, with a random id. The only request is the one in send().

const byId = (id) => document.getElementById(id);
const root = document.documentElement;
const { collection, language, questions } = JSON.parse(byId("survey").textContent);
const KEY = `sosie-${collection}`;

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
  const typed = field.value.replace(/\s/g, "");
  const steps = (numberIn(typed) - question.low) / question.step;
  const fits = steps > -1e-6 && steps < question.points - 1 + 1e-6;
  const valid = fits && (!question.whole || Number.isInteger(steps));
  field.setAttribute("aria-invalid", Boolean(typed) && !valid);
  return !typed ? null : valid ? Math.abs(Math.round(steps)) : NaN;
}

// "50,000" is fifty thousand in English. "50.000" could be either in French, so it is refused.
function numberIn(typed) {
  if (root.lang === "fr" && /^-?[1-9]\d{0,2}\.\d{3}$/.test(typed)) return NaN;
  const grouped = root.lang === "en" && /^-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(typed);
  const plain = typed.replace(/,/g, grouped ? "" : ".");
  return /^-?(\d+\.?\d*|\.\d+)$/.test(plain) ? Number(plain) : NaN;
}

function erase() {
  for (const field of document.querySelectorAll("input")) {
    if (field.type === "radio") field.checked = false;
    else field.value = "";
  }
}

const kept = () => JSON.parse(localStorage.getItem(KEY));
const keep = (state) => localStorage.setItem(KEY, JSON.stringify(state));
const copyOf = (id) => [...byId(id).childNodes].map((node) => node.cloneNode(true));
const tell = (key) => byId("status").replaceChildren(...(key ? copyOf(`say-${key}`) : []));

// One draw for good, kept before it is shown: several draws would average out to the truth.
function scramble() {
  if (kept()) return show();
  const truths = questions.map(truthOf);
  if (truths.some(Number.isNaN)) return document.querySelector("[aria-invalid=true]").focus();
  if (truths.every((truth) => truth === null)) return tell("empty");
  const drawn = questions.flatMap((q, i) => (truths[i] === null ? [] : [[q.name, draw(q, truths[i])]]));
  const id = Array.from({ length: 32 }, () => pick(16).toString(16)).join("");
  keep({ id, reports: Object.fromEntries(drawn) });
  show();
}

async function send() {
  const { id, reports } = kept() ?? {};
  if (!reports) return show();
  tell("sending");
  const reply = await fetch("reports", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ collection, id, reports }),
  }).catch(() => null);
  if (reply?.status !== 204) return tell(reply?.status === 409 ? "changed" : "failed");
  // Without the id, nothing on this device points to a row on the server.
  keep({ sent: true });
  show();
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
  return [[(Number(value.toFixed(question.decimals)) + 0).toLocaleString(root.lang, { maximumFractionDigits: 6 })]];
}

function show() {
  const state = kept();
  const step = !state ? "ask" : state.sent ? "thanks" : "review";
  if (state) erase();
  if (step === "review") {
    const reports = new Map(Object.entries(state.reports));
    questions.forEach((question, i) => {
      byId(`r${i}`).replaceChildren();
      for (const line of spell(question, i, reports.get(question.name))) {
        byId(`r${i}`).appendChild(document.createElement("li")).append(...line);
      }
    });
  }
  const moved = state && byId(step).hidden;
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== step;
  if (moved) byId(step).querySelector("h2").focus();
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

root.lang = language ?? navigator.languages.map((l) => l.slice(0, 2)).find((l) => l === "en" || l === "fr") ?? "en";
byId("language").hidden = false;
byId("language").onclick = guarded(() => {
  root.lang = root.lang === "en" ? "fr" : "en";
  if (kept()) show();
});
byId("draw").onclick = guarded(scramble);
byId("send").onclick = guarded(send);
addEventListener("storage", (event) => event.key === KEY && guarded(show)());
addEventListener("pagehide", erase);
addEventListener("pageshow", guarded(() => {
  localStorage.setItem("sosie-probe", "1");
  localStorage.removeItem("sosie-probe");
  show();
}));

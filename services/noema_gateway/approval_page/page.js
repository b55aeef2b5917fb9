const [mind, id] = location.pathname.split("/").slice(-2);
// Relative, so that it works behind a proxy that adds a prefix.
const address = `../../api/v1/minds/${mind}/approvals/${id}`;
const element = (name) => document.getElementById(name);

// The token is kept nowhere else, and is gone when the page is.
let token = "";
let approval = null;
// The time left goes by the server's clock, since a phone's may be wrong.
let clockOffsetMs = 0;

async function call(path, body) {
  const response = await fetch(address + path, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
    cache: "no-store",
  }).catch(() => {
    throw new Error("Noema did not answer");
  });
  const answer = await response.json().catch(() => ({}));
  if (response.status === 401 || response.status === 403) element("sign-in").hidden = false;
  if (!response.ok) throw new Error(answer.detail ?? `the server answered ${response.status}`);
  clockOffsetMs = Date.parse(response.headers.get("Date")) - Date.now() || 0;
  return answer;
}

// Characters that hide or reorder text are spelled out, so that what is read is what is approved.
function visible(text) {
  const spelled = (character) => `\\u{${character.codePointAt(0).toString(16)}}`;
  return text.replace(/(?!\n)[\p{Cc}\p{Cf}]/gu, spelled);
}

function timeLeft(seconds) {
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${seconds % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

function showStatus() {
  if (!approval) return;
  const seconds = Math.floor((Date.parse(approval.expires_at) - Date.now() - clockOffsetMs) / 1000);
  const status = approval.status === "pending" && seconds < 0 ? "expired" : approval.status;
  const by = approval.decided_by ? ` by ${approval.decided_by}` : "";
  const note = approval.note ? `: ${approval.note}` : "";
  const text = status === "pending" ? `pending, ${timeLeft(seconds)} left` : status + by + note;
  element("status").textContent = visible(text);
  element("decision").hidden = status !== "pending";
}

function show(latest) {
  approval = latest;
  for (const field of ["mind", "capability", "target", "reason", "rule", "risk"]) {
    element(field).textContent = visible(approval[field] || "none");
  }
  element("parameters").textContent = visible(JSON.stringify(approval.parameters, null, 2));
  element("risk").dataset.risk = approval.risk;
  element("approval").hidden = false;
  showStatus();
}

async function attempt(work) {
  element("problem").textContent = "";
  element("decision").disabled = true;
  try {
    await work();
  } catch (error) {
    element("problem").textContent = `That did not work: ${error.message}.`;
  }
  element("decision").disabled = false;
}

async function signIn() {
  token = element("token").value.trim();
  if (!/^[ -~]+$/.test(token)) throw new Error("the token holds a character that no token has");
  show(await call(""));
  element("token").value = "";
  element("sign-in").hidden = true;
}

async function decide(verdict) {
  const answer = { parameters_hash: approval.parameters_hash, note: element("note").value };
  try {
    show(await call(`/${verdict}`, answer));
  } catch (error) {
    // Someone else may have decided, or this answer may have landed after all.
    await call("").then(show, () => {});
    throw error;
  }
  if (approval.status === "pending") {
    throw new Error("your answer is recorded, but policy has yet to act on it");
  }
}

element("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(signIn);
});
for (const verdict of ["approve", "deny"]) {
  element(verdict).addEventListener("click", () => attempt(() => decide(verdict)));
}
element("sign-in").hidden = false;
element("token").focus();
setInterval(showStatus, 1000);

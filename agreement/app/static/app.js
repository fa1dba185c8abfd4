// Sends each change to the program, and shows the page that it sends back. All state is kept there.
const tab = document.body.dataset.tab;
const app = document.getElementById("app");
const POLL_MS = 500;
let queue = Promise.resolve();
let waiting = 0;
let poll;

// Requests go one after another, and only the last one's page is shown, so that nothing ticked flickers back.
function send(path, request, isQuiet = false) {
  waiting += 1;
  clearTimeout(poll);
  if (!isQuiet) document.body.ariaBusy = "true";
  queue = queue.then(async () => {
    const page = await fetched(path, request).then((reply) => reply?.text()).catch(() => null);
    if ((waiting -= 1) > 0) return;
    if (page) show(page);
    document.body.ariaBusy = null;
    if (app.dataset.phase === "working") poll = setTimeout(() => act("look", "", "", true), POLL_MS);
  });
}

async function fetched(path, request) {
  const reply = await fetch(`${tab}/${path}`, request).catch(() => null);
  document.getElementById("lost").hidden = Boolean(reply?.ok);
  return reply?.ok ? reply : null;
}

function act(action, key, value, isQuiet) {
  send("act", { method: "POST", body: JSON.stringify({ action, key, value }) }, isQuiet);
}

function upload(files) {
  act("go", "files", ""); // clears what was said of the last files
  for (const file of files) send(`upload?name=${encodeURIComponent(file.name)}`, { method: "PUT", body: file });
}

function show(page) {
  const [step, focused] = [app.dataset.step, document.activeElement];
  patch(app, new DOMParser().parseFromString(page, "text/html").getElementById("app"));
  if (app.dataset.step !== step) {
    scrollTo(0, 0);
    app.querySelector("h1").focus();
  } else if (!focused.isConnected || focused.hidden) {
    const same = !focused.hidden && document.getElementById(focused.id);
    (same || document.getElementById("notices") || app.querySelector("h1")).focus();
  }
}

// Changes only what differs. The focus, half-typed text, a click under way and open sections all survive.
function patch(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) return old.replaceWith(fresh);
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.nodeName === "IFRAME" && old.getAttribute("src") !== fresh.getAttribute("src")) keepPlace(old);
  const { value, checked } = fresh;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const wanted = fresh.getAttribute(name);
    if (name === "open" || old.getAttribute(name) === wanted) continue;
    if (wanted === null) old.removeAttribute(name);
    else old.setAttribute(name, wanted);
  }
  const [before, after] = [[...old.childNodes], [...fresh.childNodes]];
  after.forEach((node, index) => (before[index] ? patch(before[index], node) : old.append(node)));
  before.slice(after.length).forEach((node) => node.remove());
  if (old.matches("[type=radio], [type=checkbox]")) old.checked = checked;
  else if (old.matches("select, input:not([type=file], :focus)")) old.value = value;
}

// The report is loaded again when the rater model is added, perhaps while it is being read.
function keepPlace(frame) {
  const sections = () => [...frame.contentDocument.querySelectorAll("summary")];
  const open = sections().filter((title) => title.parentNode.open).map((title) => title.textContent);
  const top = frame.contentWindow.scrollY;
  frame.onload = () => {
    for (const title of sections()) title.parentNode.open = open.includes(title.textContent);
    frame.contentWindow.scrollTo(0, top);
  };
}

// Through a blob, since a system may record a download's address beside the file, and that holds the token.
async function download(name) {
  const reply = await fetched(`files/${name}`);
  if (!reply) return;
  const href = URL.createObjectURL(await reply.blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

addEventListener("change", ({ target }) => {
  if (target.type === "file") {
    upload([...target.files]);
    target.value = "";
  } else if (target.dataset.action) {
    act(target.dataset.action, target.dataset.key, target.type === "checkbox" && !target.checked ? "" : target.value);
  }
});
addEventListener("click", ({ target }) => {
  if (target.ariaDisabled) document.getElementById("notices").focus();
  if (target.matches("button[data-action]")) act(target.dataset.action, target.dataset.key, target.value);
  else if (target.matches("button[data-download]")) download(target.dataset.download);
});
addEventListener("submit", (event) => {
  event.preventDefault();
  act(event.target.dataset.action, "", "");
});
// A browser cannot point at an invalid field in a section that is shut.
addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  if (!("takesFiles" in app.dataset)) return;
  const hasFolder = [...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory);
  if (hasFolder) alert("Open the folder, and drop the files that are in it.");
  else upload([...event.dataTransfer.files]);
});
addEventListener("beforeunload", (event) => "hasWork" in app.dataset && event.preventDefault());
addEventListener("pagehide", () => fetch(`${tab}/leave`, { method: "POST", keepalive: true }).catch(() => null));
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

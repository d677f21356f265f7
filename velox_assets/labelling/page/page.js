// Asks for each point of each frame in turn, and saves every change.

import { Picture } from "./picture.js";

const RETRY_MS = 3000;
const NOSE = 0, WITHERS = 2, HIP = 3;
const GONE = "Velox is not answering, so your last marks are not saved. If it has stopped, run the command again.";

const byId = (id) => document.getElementById(id);
const isPlaced = Array.isArray;
const isOpen = (frame) => !frame.left_out && frame.points.includes(null);
const limb = (point) => point?.name.split("_").slice(0, -1).join("_");

async function ask(address, content) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(content) };
  const response = await fetch(address, content ? post : {}).catch(() => Promise.reject(new Error(GONE)));
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

const { folder, points, frames } = await ask("project");
let progress = await ask("progress");
let shown = -1, wanted = -1, asked = -1, dragging = null, whole = false, saving = null, ended = false;
// Offered points are never saved unless they are accepted.
let offered = [];
const history = [], unsaved = new Set();

const picture = new Picture(byId("picture"), {
  click: (xy, dot) => (asked >= 0 ? answer(xy) : dot !== null && select(dot)),
  drag: (dot, xy) => { dragging = { dot, xy }; draw(); },
  drop: (dot, xy) => { dragging = null; change({ points: frames[shown].points.with(dot, xy) }); },
  redraw: () => shown >= 0 && draw(),
});

function complain(message) {
  byId("trouble").textContent = message;
  byId("trouble").hidden = !message;
}

// One request at a time, each with a frame's latest marks, so that none overtakes another.
async function saveAll() {
  try {
    for (const index of unsaved) {
      const frame = frames[index], { points, left_out, revision } = frame;
      const reply = await ask(`marks/${index}`, { points, left_out, revision });
      unsaved.delete(index);
      if (frame.points !== points || frame.left_out !== left_out) unsaved.add(index);
      Object.assign(frame, { revision: reply.frame.revision, teaches: reply.frame.teaches });
      notice(reply.progress);
    }
    complain("");
  } catch (error) {
    complain(error.message);
  }
  saving = null;
  draw();
}

function save() {
  return unsaved.size ? (saving ??= saveAll()) : null;
}

function notice(latest) {
  const newModel = latest.hints?.models !== progress.hints?.models;
  progress = latest;
  if (newModel) fetchOffers();
}

async function fetchOffers() {
  const index = shown;
  if (!progress.hints?.models || index < 0 || !isOpen(frames[index])) return;
  const reply = await ask(`hints/${index}`).catch(() => []);
  if (index !== shown) return;
  offered = reply;
  draw();
}

function change(marks, next = asked) {
  const frame = frames[shown];
  history.push({ index: shown, asked, marks: { points: frame.points, left_out: frame.left_out } });
  Object.assign(frame, marks);
  unsaved.add(shown);
  save();
  const later = frame.points.indexOf(null, Math.max(next, 0));
  select(later >= 0 ? later : frame.points.indexOf(null));
}

function answer(mark) {
  if (asked >= 0 && mark && !frames[shown].left_out) change({ points: frames[shown].points.with(asked, mark) });
}

function select(point) {
  asked = point;
  draw();
}

async function undo() {
  const last = history.pop();
  if (!last) return;
  Object.assign(frames[last.index], last.marks);
  unsaved.add(last.index);
  save();
  if (last.index !== shown) await show(last.index);
  select(last.asked);
}

async function show(index) {
  if (!frames[index]) return;
  wanted = index;
  const image = Object.assign(new Image(), { src: `image/${index}` });
  const loaded = await image.decode().then(() => true, () => false);
  if (wanted !== index) return;
  if (!loaded) complain("This frame's picture could not be loaded. If Velox has stopped, run the command again.");
  [shown, asked, offered, dragging, whole] = [index, frames[index].points.indexOf(null), [], null, false];
  picture.show(image, frames[index].view);
  fetchOffers();
}

function next() {
  const frame = frames[shown];
  if (isOpen(frame) && frame.points.some((mark, point) => !mark && offered[point])) {
    change({ points: frame.points.map((mark, point) => mark ?? offered[point] ?? null) }, 0);
    if (isOpen(frame)) return;
  }
  const order = frames.map((_, step) => (shown + 1 + step) % frames.length);
  const open = order.find((index) => isOpen(frames[index]));
  if (open === undefined) finish();
  else show(open);
}

function toggleLeftOut() {
  change({ left_out: !frames[shown].left_out });
  if (frames[shown].left_out) next();
}

function toggleWhole() {
  whole = !whole;
  picture.fit(whole ? [0, 0, 1, 1] : frames[shown].view);
}

async function finish() {
  await save();
  if (unsaved.size) return;
  const enough = progress.teaching >= progress.needed, open = frames.filter(isOpen).length;
  byId("tally").textContent = `${progress.teaching} of ${frames.length} frames are ready`;
  byId("advice").textContent =
    (open ? `${open} still to mark. Run the same command to carry on. ` : "") +
    (enough ? "Train the pose model now, or later with:" : `Training needs ${progress.needed}.`);
  byId("command").textContent = enough ? `velox pose train ${/\s/.test(folder) ? `"${folder}"` : folder}` : "";
  byId("train").disabled = !enough;
  byId("ending").showModal();
}

async function end(how, farewell) {
  ended = await ask(how, {}).then(() => true, (error) => (byId("advice").textContent = error.message, false));
  if (!ended) return;
  byId("advice").textContent = farewell;
  byId("choices").hidden = true;
  byId("command").hidden = how === "train";
}

function instructions(frame) {
  if (frame.left_out) return ["left out", "This frame will not be used. Press X to take it back."];
  if (asked >= 0) return [points[asked].title, points[asked].where];
  if (frame.teaches || unsaved.has(shown)) return ["frame done", "Drag any point that is out, then press Enter."];
  return ["too few points", "Training needs over half of the points. Place more, or leave the frame out."];
}

function hintsLine(hints) {
  if (!hints) return "";
  if (offered.some(Boolean)) return "Rings are the model's guesses. Drag those that are wrong, then press Enter to accept the rest.";
  if (hints.learning) return "Learning from your frames. Carry on: guesses will appear when it is ready.";
  return hints.models ? "" : `After ${progress.needed} frames, Velox starts to guess the points for you.`;
}

function standing(frame, index) {
  if (frame.left_out) return "left-out";
  if (isOpen(frame)) return "";
  return frame.teaches || unsaved.has(index) ? "finished" : "unusable";
}

function drawGuide(frame, places) {
  const [nose, withers, hip] = [places[NOSE], places[WITHERS], places[HIP]];
  const middle = (frame.view[0] + frame.view[2] / 2) * picture.size[0];
  const facesLeft = withers && hip ? withers[0] < hip[0] : nose && nose[0] < (withers?.[0] ?? middle);
  byId("figure").setAttribute("transform", facesLeft ? "matrix(-1 0 0 1 400 0)" : "");
  points.forEach((point, index) => {
    const dot = byId(`guide-${point.name}`);
    dot.setAttribute("r", index === asked ? 9 : 4);
    dot.setAttribute("fill", point.colour);
    dot.classList.toggle("asked", index === asked);
  });
}

function draw() {
  const frame = frames[shown];
  const places = frame.points.map((mark, index) =>
    dragging?.dot === index ? dragging.xy : isPlaced(mark) ? mark : mark ? null : offered[index]);
  picture.draw(places.map((xy, index) => xy && {
    xy,
    colour: points[index].colour,
    offered: !frame.points[index],
    asked: index === asked,
    joined: limb(points[index]) === limb(points[index - 1]),
  }));
  drawGuide(frame, places);
  [byId("asked").textContent, byId("where").textContent] = instructions(frame);
  byId("asked").dataset.point = frame.left_out ? "" : (points[asked]?.name ?? "");
  byId("picture").dataset.frame = shown;
  byId("picture").classList.toggle("left-out", frame.left_out);
  byId("place").textContent = `Frame ${shown + 1} of ${frames.length}, from ${frame.clip}`;
  byId("saved").textContent = unsaved.size ? (saving ? "Saving" : "Not saved") : "Saved";
  byId("hints").textContent = hintsLine(progress.hints);
  byId("undo").disabled = !history.length;
  byId("skip").disabled = asked < 0;
  byId("accept").hidden = !offered.some(Boolean);
  byId("accept").disabled = !offered[asked];
  frameButtons.forEach((button, index) => {
    button.className = standing(frames[index], index);
    button.ariaCurrent = index === shown;
  });
  pointButtons.forEach((button, index) => {
    button.className = isPlaced(frame.points[index]) ? "placed" : (frame.points[index] ?? "");
    button.ariaCurrent = index === asked;
  });
}

function button(textContent, onclick) {
  return Object.assign(document.createElement("button"), { textContent, onclick });
}

const frameButtons = frames.map((_, index) => button(index + 1, () => show(index)));
const pointButtons = points.map((point, index) => button(point.title, () => select(index)));
byId("frames").append(...frameButtons);
pointButtons.forEach((pointButton, index) => {
  pointButton.style.borderLeftColor = points[index].colour;
  byId("points").appendChild(document.createElement("li")).append(pointButton);
});

const actions = {
  previous: () => show(shown - 1),
  following: () => show(shown + 1),
  undo,
  skip: () => answer("skipped"),
  accept: () => answer(offered[asked]),
  leave: toggleLeftOut,
  whole: toggleWhole,
  next,
  finish,
  "carry-on": () => byId("ending").close(),
  stop: () => end("finish", "Everything is saved. You can close this page."),
  train: () => end("train", "Training has started, and the terminal shows how far it has got. You can close this page."),
};
const keys = { arrowleft: "previous", arrowright: "following", z: "undo", s: "skip", " ": "accept", x: "leave", f: "whole", enter: "next" };

await show(Math.max(frames.findIndex(isOpen), 0));
for (const [name, action] of Object.entries(actions)) byId(name)?.addEventListener("click", action);
// A control that was clicked gives up the keyboard, so that Enter and Space keep their meaning.
addEventListener("click", (event) => event.detail && !byId("ending").open && document.activeElement.blur());
addEventListener("keydown", (event) => {
  const name = keys[event.key.toLowerCase()];
  const forControl = event.target !== document.body && !/^[a-z]$/i.test(event.key);
  const shortcut = event.altKey || ((event.ctrlKey || event.metaKey) && name !== "undo");
  if (!name || forControl || shortcut || ended || byId("ending").open || (event.repeat && name !== "undo")) return;
  event.preventDefault();
  actions[name]();
});
byId("light").addEventListener("input", (event) => byId("picture").style.setProperty("--light", event.target.value));
byId("ending").addEventListener("cancel", (event) => ended && event.preventDefault());
addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());
setInterval(async () => {
  if (ended) return;
  save();
  if (!progress.hints?.learning) return;
  notice(await ask("progress").catch(() => progress));
  draw();
}, RETRY_MS);

// The report's figures, and how they are put into words. Text reaches the page only as text nodes.
"use strict";

const { report, media, thumbnails } = JSON.parse(document.getElementById("figures").textContent);
const model = report.model;
const byHip = new Map(report.cards.map((card) => [card.hip, card]));

const MEDIA = { walk: "Walk", photo: "Photo", cardio: "Heart scan" };
const PARTS = { biomechanics: "Walk", conformation: "Build", cardio: "Heart", pedigree: "Pedigree" };
const VIEWS = {
  raw_video: "The video itself",
  keypoint_video: "The moving skeleton",
  recurrence_plot: "Rhythm (recurrence plot)",
  angular_field: "Leg swing (angular field)",
  gait: "Stride measures",
  photo: "The photo itself",
  proportions: "Body proportions",
  cardio_video: "The beating heart",
  family: "Sire's and dam's records",
};
const MEANINGS = {
  overtrack_body: "How far the hind foot lands past the fore's print",
  limb_phase: "0.25 is four even beats",
  duty_factor: "The share of a stride that a foot is down",
};

function el(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name);
  if (classes.length) node.className = classes.join(" ");
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (value !== null && value !== undefined) node.setAttribute(key, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const SIGNS = { USD: "$", GBP: "£", EUR: "€", AUD: "A$", NZD: "NZ$", JPY: "¥" };

function money(amount, currency = report.currency) {
  if (Object.hasOwn(SIGNS, currency)) return SIGNS[currency] + whole.format(amount);
  return `${whole.format(amount)} ${currency === "GNS" ? "gns" : (currency ?? "")}`.trim();
}

const percent = (share) => (share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`);
const counted = (count, noun) => `${whole.format(count)} ${noun}${count === 1 ? "" : "s"}`;
const breeding = (card) => `${card.sire ?? "Unknown sire"} – ${card.dam ?? "unknown dam"}`;
const priceOf = (card) => card.price ?? card.expected?.[0] ?? null;
const linkTo = (...hips) => `#${hips.length > 1 ? "compare" : "hip"}=${hips.map(encodeURIComponent).join(",")}`;

function odds(chance) {
  if (chance < 0.005) return "fewer than 1 in 200";
  return chance < 0.27 ? `about 1 in ${Math.round(1 / chance)}` : `about ${Math.round(10 * chance)} in 10`;
}

function standing(shareBelow) {
  const share = Math.round(100 * shareBelow);
  if (shareBelow === 1 || shareBelow === 0) return shareBelow ? "highest in the sale" : "lowest in the sale";
  return share >= 50 ? `above ${Math.min(share, 99)}% of the sale` : `below ${Math.min(100 - share, 99)}% of the sale`;
}

function effect(push) {
  if (Math.abs(push) < 0.1) return "made little difference";
  return `${push > 0 ? "raised" : "lowered"} it${Math.abs(push) >= 0.75 ? " a lot" : Math.abs(push) < 0.3 ? " a little" : ""}`;
}

function at(className, from, to = from) {
  return el(`i.${className}`, { style: `left:${100 * from}%;width:${100 * (to - from)}%` });
}

const widest = model ? report.cards.reduce((most, card) => Math.max(most, card.high ?? 0), 2 * model.base_rate) : 1;

// Every lot is drawn on one scale: the band is its interval, and the line is the usual lot.
function chanceBar(card) {
  const marks = [at("band", card.low / widest, card.high / widest), at("usual", model.base_rate / widest)];
  return el("span.track", { "aria-hidden": "true" }, marks, at("dot", card.chance / widest));
}

const standingBar = (share) => el("span.track", { "aria-hidden": "true" }, at("usual", 0.5), at("dot", share));

// A phone's viewer may refuse storage. The list then lasts as long as the page is open.
const myList = {
  key: `velox list of ${report.sale} ${report.date}`,
  choices: {},
  has(hip) {
    return this.choices[hip] ?? report.marked.includes(hip);
  },
  toggle(hip) {
    this.choices[hip] = !this.has(hip);
    try {
      localStorage.setItem(this.key, JSON.stringify(this.choices));
    } catch {}
  },
  hips() {
    return report.cards.map((card) => card.hip).filter((hip) => this.has(hip));
  },
};
try {
  myList.choices = JSON.parse(localStorage.getItem(myList.key)) ?? {};
} catch {}

function star(card, changed = () => {}) {
  const button = el("button.star", { type: "button", "aria-label": `Hip ${card.hip} is on my list` });
  const draw = () => {
    button.textContent = myList.has(card.hip) ? "★" : "☆";
    button.setAttribute("aria-pressed", myList.has(card.hip));
  };
  button.addEventListener("click", () => {
    myList.toggle(card.hip);
    draw();
    changed();
  });
  draw();
  return button;
}

// The table of lots, and moving between it and the cards.

const ROWS_AT_ONCE = 100;
const byId = (id) => document.getElementById(id);
const filters = byId("filters").elements;
const some = (test) => report.cards.some(test);
const folded = (text) =>
  text
    .normalize("NFD")
    .replace(/[\p{M}'’]/gu, "")
    .toLowerCase();
const state = { sort: null, rising: true, rows: ROWS_AT_ONCE, found: [], compared: [], scroll: 0 };

const parentCell = ({ runners, proven, elite }) =>
  runners ? [proven ? `${elite} elite` : "None judged", el("small", {}, `of ${counted(runners, "runner")}`)] : "";
const parentColumn = (side, title) => ({
  name: side,
  title,
  held: !model && some((card) => card.family),
  key: (card) => (card.family?.[side].runners ? card.family[side].merit : null),
  cell: (card) => card.family && parentCell(card.family[side]),
  sorts: some((card) => card.family),
});

function pictureCell(card) {
  const source = thumbnails[card.hip] ?? media[card.hip]?.picture;
  return source ? el("img", { loading: "lazy", alt: "", src: source }) : el("span.blank");
}

function priceCell(card) {
  if (card.price) return [money(card.price), el("small", {}, "sold")];
  const unsold = card.status === "not_sold" ? "not sold" : null;
  if (!card.expected) return unsold;
  return [
    `about ${money(card.expected[0])}`,
    el(unsold ? "small" : "small.range", {}, unsold ?? `${money(card.expected[1])} to ${money(card.expected[2])}`),
  ];
}

function mediaCell(card) {
  return Object.entries({ walk: "walk", photo: "photo", cardio: "scan" }).map(([medium, noun]) => {
    if (card.retake.includes(medium)) return el("span.tag.bad", {}, `retake ${noun}`);
    return card.takes.some((take) => take.medium === medium) && el("span.tag.plain", {}, noun);
  });
}

function compareBox(card) {
  const box = el("input", {
    type: "checkbox",
    "aria-label": `Compare hip ${card.hip}`,
    onchange: () => compare(card.hip),
  });
  box.checked = state.compared.includes(card.hip);
  box.dataset.hip = card.hip;
  return el("label", {}, box);
}

const COLUMNS = [
  { name: "mark", cell: (card) => star(card, drawActions) },
  { name: "picture", held: some((card) => media[card.hip]?.picture), cell: pictureCell },
  {
    name: "hip",
    title: "Hip",
    rising: true,
    key: (card) => card.order,
    cell: (card) => el("a", { href: linkTo(card.hip) }, card.hip),
  },
  {
    name: "lot",
    title: "Sire – dam",
    rising: true,
    key: (card) => folded(breeding(card)),
    cell: (card) => [
      breeding(card),
      el("small", {}, [card.sex, card.horse, card.consignor].filter(Boolean).join(" · ")),
    ],
  },
  {
    name: "chance",
    title: "Chance",
    held: Boolean(model),
    key: (card) => card.chance,
    cell: (card) =>
      card.rank && [
        el("b", {}, percent(card.chance)),
        el("small", {}, `${percent(card.low)} to ${percent(card.high)}`),
        chanceBar(card),
      ],
  },
  parentColumn("sire", "Sire's record"),
  parentColumn("dam", "Dam's record"),
  { name: "price", title: "Price", rising: true, held: some(priceOf), key: priceOf, cell: priceCell },
  {
    name: "value",
    title: "Value",
    held: some((card) => card.value !== null),
    key: (card) => card.value,
    cell: (card) =>
      card.value !== null && [
        el("span.times", {}, `${card.value.toFixed(1)}× `),
        card.looks_cheap && el("span.tag.good", {}, "Looks cheap"),
      ],
  },
  {
    name: "distance",
    title: "Distance",
    rising: true,
    held: some((card) => card.distance),
    key: (card) => (card.distance ? parseInt(card.distance) : null),
    cell: (card) => card.distance,
  },
  {
    name: "media",
    title: "Media",
    key: (card) => new Set(card.takes.map((take) => take.medium)).size,
    cell: mediaCell,
  },
  { name: "compare", title: "Compare", cell: compareBox },
];
const SHOWN_COLUMNS = COLUMNS.filter((column) => column.held !== false);
const SORTS = [
  ...COLUMNS.filter((column) => column.key && (column.held !== false || column.sorts)),
  ...report.measures.flatMap(({ title, ranked }, place) =>
    ranked ? [{ name: title, title, key: (card) => card.gait[place]?.[1] ?? null }] : [],
  ),
];
const GROUPS = {
  "All lots": () => true,
  "My list ★": (card) => myList.has(card.hip),
  "Look cheap": (card) => card.looks_cheap,
  "With media": (card) => card.takes.length,
  "Need a retake": (card) => card.retake.length,
  "Not yet sold": (card) => card.status !== "sold",
};

// "150k", "1.5m", "$150,000" and "150.000" are all meant as they look.
function budget(typed) {
  const [, digits, unit] = typed.toLowerCase().match(/(\d[\d.,\s]*)([km](?![a-z]))?/) ?? [];
  if (!digits) return Infinity;
  const plain = digits.replace(/\s|[.,](?=\d{3}(?!\d))/g, "").replace(",", ".");
  return parseFloat(unit === "m" ? digits.replace(",", ".") : plain) * ({ k: 1e3, m: 1e6 }[unit] ?? 1);
}

const wordsIn = (typed) => folded(typed).match(/[^\s,;]+/g) ?? [];

// A search is for hips only if it holds nothing else.
function hipsIn(typed) {
  const hips = wordsIn(typed).filter((word) => !/^(hip|lot)s?$/.test(word));
  return hips.every((hip) => /^\d+[a-z]?$/.test(hip)) ? hips.map((hip) => hip.replace(/^0+/, "").toUpperCase()) : [];
}

function searcher(typed) {
  const [words, hips] = [wordsIn(typed), hipsIn(typed)];
  if (hips.length) return (card) => hips.includes(card.hip);
  return (card) =>
    words.every((word) =>
      (card.text ??= folded([card.sire, card.dam, card.horse, card.consignor].join(" "))).includes(word),
    );
}

function find() {
  const [matches, most, inGroup] = [
    searcher(filters.search.value),
    budget(filters.price.value),
    GROUPS[filters.show.value],
  ];
  const chosen = ["sex", "distance", "session"].map((name) => [name, filters[name].value]).filter(([, value]) => value);
  const keyed = report.cards
    .filter(
      (card) =>
        inGroup(card) &&
        chosen.every(([name, value]) => card[name] === value) &&
        !(priceOf(card) > most) &&
        matches(card),
    )
    .map((card) => [state.sort.key(card), card]);
  // Lots with no figure come last, whichever way the rest run.
  keyed.sort(([a], [b]) => (a === null) - (b === null) || (a < b ? -1 : a > b ? 1 : 0) * (state.rising ? 1 : -1));
  state.found = keyed.map(([, card]) => card);
  state.rows = ROWS_AT_ONCE;
  drawTable();
}

function sortBy(sort, rising = Boolean(sort.rising)) {
  Object.assign(state, { sort, rising });
  filters.sort.value = sort.name;
  find();
}

function heading(column) {
  const current = column === state.sort;
  const onclick = () => sortBy(column, current ? !state.rising : undefined);
  const order = current ? (state.rising ? "ascending" : "descending") : null;
  return el(
    `th.${column.name}`,
    { "aria-sort": order },
    column.key ? el("button", { type: "button", onclick }, column.title) : column.title,
  );
}

function rowOf(card) {
  const onclick = (event) => event.target.closest("a, button, label") || (location.hash = linkTo(card.hip));
  return el(
    "tr",
    { onclick },
    SHOWN_COLUMNS.map((column) => el(`td.${column.name}`, {}, column.cell(card))),
  );
}

function drawTable() {
  const shown = state.found.slice(0, state.rows);
  const left = state.found.length - shown.length;
  byId("lots").tHead.replaceChildren(el("tr", {}, SHOWN_COLUMNS.map(heading)));
  byId("lots").tBodies[0].replaceChildren(...shown.map(rowOf));
  const out = hipsIn(filters.search.value).filter((hip) => report.withdrawn.includes(hip));
  byId("count").textContent = [
    state.found.length < report.cards.length ? `${whole.format(state.found.length)} of ` : "",
    counted(report.cards.length, "lot"),
    left ? `; the first ${shown.length} are shown` : "",
    out.length ? `. Withdrawn: hip ${out.join(", ")}` : "",
  ].join("");
  Object.assign(byId("more"), { hidden: !left, textContent: `Show ${whole.format(Math.min(left, state.rows))} more` });
  drawActions();
}

function drawActions() {
  const mine = myList.hips();
  const hips = el("input", {
    readonly: "",
    "aria-label": "The hips on my list",
    value: mine.join(","),
    onfocus: () => hips.select(),
  });
  byId("actions").replaceChildren(
    ...(mine.length
      ? [el("label", {}, `My list (${mine.length}) `, hips), el("a.button", { href: "#mine" }, "Its cards")]
      : []),
    el("button", { type: "button", onclick: () => print() }, "Print"),
    el("a.button", { href: "shortlist.xlsx" }, "Spreadsheet"),
  );
}

function compare(hip) {
  state.compared = state.compared.includes(hip)
    ? state.compared.filter((other) => other !== hip)
    : [...state.compared.slice(-1), hip];
  drawTray();
}

function drawTray() {
  const [first, second] = state.compared;
  const clear = () => {
    state.compared = [];
    drawTray();
  };
  for (const box of document.querySelectorAll("td.compare input"))
    box.checked = state.compared.includes(box.dataset.hip);
  byId("tray").hidden = !first || byId("list").hidden;
  byId("tray").replaceChildren(
    second
      ? el("a.button", { href: linkTo(first, second) }, `Hips ${first} and ${second} side by side`)
      : `Tick another lot to compare with hip ${first}.`,
    el("button", { type: "button", onclick: clear }, "Clear"),
  );
}

function navigation(cards, single) {
  const place = single ? state.found.indexOf(cards[0]) : -1;
  const step = (by, title, rel) =>
    place >= 0 && state.found[place + by] && el("a.button", { href: linkTo(state.found[place + by].hip), rel }, title);
  const play = () => document.querySelectorAll("video").forEach((video) => ((video.currentTime = 0), video.play()));
  return el(
    "nav",
    {},
    el("a.button", { href: "#list" }, "‹ All lots"),
    el("span"),
    cards.length === 2 &&
      cards.every((card) => media[card.hip]?.video) &&
      el("button", { type: "button", onclick: play }, "Play both"),
    step(-1, "Previous", "prev"),
    step(1, "Next", "next"),
    el("button", { type: "button", onclick: () => print() }, "Print"),
  );
}

function route() {
  const [view, given = ""] = location.hash.slice(1).split("=");
  const cards = (view === "mine" ? myList.hips() : given.split(",")).map((hip) => byHip.get(hip)).filter(Boolean);
  if (!byId("list").hidden) state.scroll = scrollY;
  byId("list").hidden = cards.length > 0;
  byId("cards").hidden = !cards.length;
  const drawn = view === "compare" && cards.length === 2 ? [pairOf(cards)] : cards.map(cardOf);
  byId("cards").replaceChildren(...(cards.length ? [navigation(cards, view === "hip"), ...drawn] : []));
  if (!cards.length) drawTable();
  drawTray();
  scrollTo(0, cards.length ? 0 : state.scroll);
}

function offer(name, values) {
  const distinct = [...new Set(values.filter(Boolean))].sort(naturally);
  filters[name].append(el("option", { value: "" }, "Any"), ...distinct.map((value) => el("option", { value }, value)));
  filters[name].parentNode.hidden = distinct.length < 2;
}

const naturally = new Intl.Collator("en", { numeric: true }).compare;
[...report.cards].sort((a, b) => naturally(a.hip, b.hip)).forEach((card, place) => (card.order = place));
for (const name of ["distance", "session"])
  offer(
    name,
    report.cards.map((card) => card[name]),
  );
filters.price.parentNode.hidden = !some(priceOf);
filters.sort.append(...SORTS.map(({ name, title }) => el("option", { value: name }, title)));
filters.show.append(
  ...Object.keys(GROUPS)
    .filter((title, place) => place < 2 || some(GROUPS[title]))
    .map((title) => el("option", {}, title)),
);
// With no ranks to bring them to the top, the few lots that were filmed would be lost in a large catalogue.
if (!model && some(GROUPS["With media"]) && some((card) => !card.takes.length)) filters.show.value = "With media";

byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("filters").addEventListener("input", ({ target }) => {
  if (target === filters.search && filters.show.value === "With media") filters.show.selectedIndex = 0;
  if (target === filters.sort) sortBy(SORTS.find((sort) => sort.name === target.value));
  else find();
});
byId("more").addEventListener("click", () => {
  state.rows *= 2;
  drawTable();
});
addEventListener("keydown", ({ key, target, altKey, metaKey }) => {
  const link = { ArrowLeft: "[rel=prev]", ArrowRight: "[rel=next]", Escape: "[href='#list']" }[key];
  if (link && !altKey && !metaKey && target.tagName !== "VIDEO") document.querySelector(`nav ${link}`)?.click();
});
addEventListener("hashchange", route);
addEventListener("beforeprint", () => {
  for (const picture of document.images) picture.loading = "eager";
  byId("notes")?.setAttribute("open", "");
});
history.scrollRestoration = "manual";
if (innerWidth < 760) byId("steps")?.removeAttribute("open");
byId("plain").remove();
byId("filters").hidden = byId("lots").hidden = false;
sortBy(SORTS.find((sort) => sort.name === (model ? "chance" : "hip")));
if (location.hash) route();

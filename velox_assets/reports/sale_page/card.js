// A lot's card. Every card has the same sections, so that two can be laid side by side.

const section = (name, title, ...content) => el(`section.${name}`, {}, title && el("h3", {}, title), content);
const aside = (...text) => el("p.aside", {}, text);
const line = (label, bar, said) => el("div.line", {}, el("span", {}, label), bar ?? el("span"), el("span", {}, said));

function headOf(card) {
  const day = { day: "numeric", month: "short", year: "numeric" };
  const foaled = card.foaled && `foaled ${new Date(`${card.foaled}T12:00`).toLocaleDateString("en-GB", day)}`;
  const facts = [card.horse, card.sex, foaled, card.consignor, card.session && `session ${card.session}`];
  return section(
    "head",
    null,
    el("h2", {}, `Hip ${card.hip}`, star(card)),
    el("p.breeding", {}, breeding(card)),
    aside(facts.filter(Boolean).join(" · ")),
  );
}

function footageOf(card) {
  const own = media[card.hip] ?? {};
  const isPhoto = card.takes.some((take) => take.medium === "photo" && !take.reason);
  const picture =
    own.picture && el(own.video && !isPhoto ? "img.printed" : "img", { src: own.picture, alt: `Hip ${card.hip}` });
  picture?.addEventListener("error", () => (picture.src = thumbnails[card.hip] ?? "data:,"), { once: true });
  const video =
    own.video && el("video", { src: own.video, controls: "", loop: "", playsinline: "", preload: "metadata" });
  let said = null;
  if (video) {
    video.muted = true;
    video.autoplay = location.hash !== "#mine" && !matchMedia("(prefers-reduced-motion)").matches;
    said = aside(
      own.has_skeleton
        ? "The lines are what Velox measured. If they are off the legs, distrust its view of the walk."
        : "This walk has not been measured.",
    );
    video.addEventListener("error", () => {
      said.textContent = "The video is in the folder media, which must lie beside this page.";
      picture?.classList.remove("printed");
      video.remove();
    });
  } else if (card.takes.some((take) => take.medium === "walk")) {
    said = aside("For its video, make the report again with ", el("code", {}, `--hips ${card.hip}`), ".");
  }
  return section(
    "footage",
    null,
    el("div.frames", {}, video, picture),
    said,
    !picture && !video && aside("No picture."),
  );
}

function chanceOf(card) {
  if (card.chance === null) {
    const why = model
      ? "The model could use nothing of this lot. That says nothing against it."
      : "No model has scored this sale.";
    return section("chance", "Chance of becoming elite", el("p", {}, `None given. ${why}`));
  }
  const ranked = report.cards.filter((other) => other.rank).length;
  const against =
    card.low > model.base_rate
      ? `${(card.chance / model.base_rate).toFixed(1)} times`
      : card.high < model.base_rate
        ? "less than"
        : "not clearly different from";
  return section(
    "chance",
    "Chance of becoming elite",
    el("p.figure", {}, el("b", {}, percent(card.chance)), ` likely ${percent(card.low)} to ${percent(card.high)}`),
    chanceBar(card),
    el(
      "p",
      {},
      `Of lots that score like this one, ${odds(card.chance)} become elite. That is ${against} the usual lot's `,
      `${percent(model.base_rate)} (the upright line). It ranks ${whole.format(card.rank)} of ${whole.format(ranked)}.`,
    ),
    card.distance && el("p", {}, "Likeliest distance: ", el("b", {}, card.distance), "."),
  );
}

function costOf(card) {
  const [expected, low, high] = card.expected ?? [];
  const range = card.expected && `Eight in ten lots with such a page sell for ${money(low)} to ${money(high)}.`;
  const cheap = [el("span.tag.good", {}, "Looks cheap"), "It is in the cheaper half of the promising lots."];
  const value =
    card.value !== null &&
    el(
      "p",
      {},
      `It has ${card.value.toFixed(1)} times the chance of lots at about its price. `,
      card.looks_cheap && cheap,
    );
  if (card.price) {
    const before = card.expected && el("p", {}, `${money(expected)} was expected.`);
    return section("cost", "Price", el("p.figure", {}, el("b", {}, money(card.price)), " sold"), before, value);
  }
  const unsold = card.status === "not_sold" && el("p", {}, "It went through the ring and was not sold.");
  if (!card.expected)
    return section("cost", "Price", unsold, aside("No expected price: Velox holds no earlier sale to go by."));
  return section(
    "cost",
    "Price",
    el("p.figure", {}, el("b", {}, money(expected)), " expected"),
    unsold,
    el("p", {}, range),
    value,
    aside("This goes by the page alone. Other buyers will see the horse too, and a good one fetches more."),
  );
}

function reasonsOf(card) {
  if (!card.influences.length) return section("reasons", null);
  const rows = card.influences.map(({ part, push }) => {
    const end = 0.5 + Math.max(-0.5, Math.min(0.5, push / 4));
    const bar = el(
      "span.track",
      {},
      at(push > 0 ? "up" : "down", Math.min(0.5, end), Math.max(0.5, end)),
      at("usual", 0.5),
    );
    return line(el("b", {}, PARTS[part]), bar, effect(push));
  });
  return section("reasons", "What raised and lowered it", rows);
}

function opinionsOf(card) {
  if (!card.influences.length) return section("opinions", null);
  const parts = Object.keys(PARTS).flatMap((name) => card.influences.filter(({ part }) => part === name));
  const rows = parts.map(({ part, chance, opinions }) => [
    el("h4", {}, PARTS[part], chance !== null && el("small", {}, ` alone gives ${percent(chance)}`)),
    Object.keys(VIEWS)
      .flatMap((name) => opinions.filter(({ view }) => view === name))
      .map(({ view, likes, share_below: share }) =>
        share === null
          ? line(VIEWS[view], null, likes ? "leans for" : "leans against")
          : line(VIEWS[view], standingBar(share), standing(share)),
      ),
  ]);
  return section("opinions", "Each model's view", rows);
}

function gaitOf(card) {
  if (!card.gait.length) return section("gait", "The stride", aside("No walk of this lot has been measured."));
  const rows = report.measures.map((measure, place) => {
    const [value, share] = card.gait[place];
    return {
      ...measure,
      share,
      shown: value === null ? "not seen" : value.toFixed(measure.decimals).replace(/^-(?=[0.]+$)/, ""),
    };
  });
  const [ranked, rest] = [true, false].map((kind) => rows.filter((row) => row.ranked === kind));
  const own = Math.max(...rows.map((row) => row.horses));
  const source = own ? `${own} lots of this sale that were filmed twice` : "ridden horses filmed on several days";
  const repeats = (row) => (row.repeatability === null ? "the handler's" : Math.max(row.repeatability, 0).toFixed(2));
  return section(
    "gait",
    "The stride",
    ranked.map((row) =>
      line(
        [`${row.title}: `, el("b", {}, row.shown), el("small", {}, MEANINGS[row.name])],
        row.share === null ? null : standingBar(row.share),
        row.share !== null && standing(row.share),
      ),
    ),
    aside(
      `A measure is ranked only if a horse repeats it from take to take (0.6 or more, allowing for speed, among ${source}), `,
      "and ten lots have it. Higher is not known to be better.",
    ),
    rest.length > 0 &&
      el(
        "details",
        ranked.length ? {} : { open: "" },
        el("summary", {}, `${counted(rest.length, "measure")}, not ranked`),
        el(
          "table",
          {},
          el(
            "tr",
            {},
            ["", "This lot", "Repeats"].map((title) => el("th", {}, title)),
          ),
          rest.map((row) =>
            el(
              "tr",
              {},
              [row.title, row.shown, repeats(row)].map((cell) => el("td", {}, cell)),
            ),
          ),
        ),
      ),
  );
}

function familyOf(card) {
  if (!card.family)
    return section("family", "Sire and dam", aside("Neither has a record in the results that Velox holds."));
  const earning = (merit) => `about ${merit.toFixed(1)} times the usual prize money a start`;
  const record = ({ runners, proven, elite, merit }) => {
    if (!runners) return "no runners in your results.";
    const judged = proven
      ? `Of ${proven} with enough starts to judge, ${elite || "none"} ${elite > 1 ? "are" : "is"} elite.`
      : "None has enough starts to judge.";
    return `${counted(runners, "runner")}. ${judged}${runners >= 20 ? ` A typical one earns ${earning(merit)}.` : ""}`;
  };
  const { sire, dam, dam_own_merit: own } = card.family;
  return section(
    "family",
    "Sire and dam, as of the sale",
    el("p", {}, el("b", {}, `${card.sire ?? "Sire"}: `), record(sire)),
    el(
      "p",
      {},
      el("b", {}, `${card.dam ?? "Dam"}: `),
      record(dam),
      own !== null && ` She herself earned ${earning(own)}.`,
    ),
  );
}

function alikeOf(card) {
  if (!card.alike.length) return section("alike", null);
  const became = (horse) => {
    if (!horse.made_starts) return horse.starts ? `only ${counted(horse.starts, "start")}` : "no start found";
    return [
      horse.elite && el("span.tag.good", {}, "Elite"),
      ` rated ${horse.rating.toFixed(1)}, ${counted(horse.starts, "start")}`,
    ];
  };
  const rows = card.alike.map((place) => {
    const horse = report.past[place];
    const sold = [`${horse.sale}, hip ${horse.hip}`, horse.price && money(horse.price, horse.currency)].filter(Boolean);
    return el(
      "div.past",
      {},
      el("span", {}, horse.horse ?? `By ${horse.sire ?? "an unknown sire"}`, el("small", {}, sold.join(" · "))),
      el("span", {}, became(horse)),
    );
  });
  const caution = aside("A handful of horses is an illustration. The chance above rests on all of them.");
  return section("alike", `Past horses most like it in ${PARTS[card.alike_in].toLowerCase()}`, rows, caution);
}

function takesOf(card) {
  const rows = Object.entries(MEDIA).map(([medium, title]) => {
    const takes = card.takes.filter((take) => take.medium === medium);
    const unused =
      model &&
      takes.some((take) => !take.reason) &&
      (!model.media.includes(medium)
        ? "This model makes no use of it."
        : card.missing.includes(medium) &&
          "It is not in the chance: it came later, or is unlike any that the model learned from.");
    const verdicts = takes.map(({ file, verdict, reason }) => {
      const tag = { ok: ["good", "OK"], retake: ["bad", "Retake"], waiting: ["plain", "Not judged"] }[verdict];
      const why = reason && (verdict === "ok" ? `Filmed well, but not measured. ${reason}` : reason);
      return el(
        "div",
        {},
        el(`span.tag.${tag[0]}`, {}, tag[1]),
        ` ${file}`,
        why && el("small", {}, why.replaceAll("`", "")),
      );
    });
    return el(
      "div.take",
      {},
      el("b", {}, title),
      el("div", {}, takes.length ? verdicts : "Missing", unused && el("small", {}, unused)),
    );
  });
  const unbred = model?.media.includes("pedigree") && !card.influences.some(({ part }) => part === "pedigree");
  return section(
    "takes",
    "What it has, and what is missing",
    rows,
    unbred && aside("Its pedigree is not in the chance: the model had nothing like it to go by."),
  );
}

const LEFT = model ? [footageOf, familyOf, gaitOf, alikeOf] : [footageOf, takesOf];
const RIGHT = model ? [chanceOf, costOf, reasonsOf, opinionsOf, takesOf] : [chanceOf, costOf, familyOf, gaitOf];
const IN_ORDER = [headOf, chanceOf, footageOf, costOf, reasonsOf, opinionsOf, familyOf, gaitOf, alikeOf, takesOf];

function cardOf(card) {
  // On a phone the two columns dissolve, and the sections fall into this order.
  const drawn = (draw) => {
    const node = draw(card);
    node.style.order = IN_ORDER.indexOf(draw);
    return node;
  };
  return el(
    "article.card",
    {},
    headOf(card),
    [LEFT, RIGHT].map((column) => el("div.column", {}, column.map(drawn))),
  );
}

function pairOf(cards) {
  return el(
    "article.pair",
    {},
    IN_ORDER.map((draw) => cards.map(draw)),
  );
}
